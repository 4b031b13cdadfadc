// Connects the recorder of `markword record` to the events.
#pragma once

#include <cstdint>

namespace mw {

// Takes the environment, or null if that is not to be heeded, and the number of seccomp filters.
void observe_for_recorder(char* const* environment, uint64_t filters);

}  // namespace mw
