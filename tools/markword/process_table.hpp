// What /proc says about processes that are not our children.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace mw {

// When it started, in clock ticks, which tells it from others with its id. Nothing once it has
// ended, even if nobody has waited for it.
std::optional<uint64_t> start_of_process(pid_t pid);

// Returns once no process with this id and start is running.
void await_end_of(pid_t pid, uint64_t start);

// The process and all that descend from it, parents first.
std::vector<pid_t> family_of(pid_t pid);

// The inode number of ours, or 0.
uint64_t own_pid_namespace();

}  // namespace mw
