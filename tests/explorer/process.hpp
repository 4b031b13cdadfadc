// A simulated fork. The real process forks, and its copy keeps one of the simulated threads.
#pragma once

#include <sys/types.h>

#include <functional>
#include <span>

namespace mw::sim {

// With no handlers it is _Fork. The round fails if the child does. No thread of the parent runs
// until the child has ended.
void fork(bool with_handlers, const std::function<void()>& in_child);

// Forks the real process alone. True in the copy. The original waits for that, and fails with it.
bool branch();

// For the kernel.
pid_t process_id();
long wipe_on_fork(std::span<char> memory);

}  // namespace mw::sim
