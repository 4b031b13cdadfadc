// markword record -p
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace mw::window {

// Records the process until the time is up, it ends or we are interrupted. With 0 seconds there is
// no limit. Returns the profile, packed and with its end.
std::string record_window(pid_t pid, double seconds, uint64_t bytes);

}  // namespace mw::window
