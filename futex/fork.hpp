// A number that rises in each forked child. Whatever bears an older one was left by threads that
// the child does not have.
#pragma once

#include <cstdint>

namespace mw {

// Never 0.
uint32_t fork_generation();

// Until this is called a fork goes unnoticed. `in_child` runs after fork(), but not after _Fork().
void watch_forks(void (*in_child)());

// Whether a fork that runs no handlers, such as _Fork, leaves the generation as it is.
bool forks_can_be_missed();

}  // namespace mw
