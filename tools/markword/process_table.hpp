// What /proc says about processes that are not our children.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace mw {

// When it started, in clock ticks, which tells it from others with its id. Nothing once it has
// ended, even if nobody has waited for it.
std::optional<uint64_t> start_of_process(pid_t pid);

// Returns once no process with this id and start is running. It calls the function, if there
// is one, and again after the time that it returns.
void await_end_of(pid_t pid, uint64_t start,
                  const std::function<std::chrono::milliseconds()>& meanwhile = {});

// The process and all that descend from it, parents first.
std::vector<pid_t> family_of(pid_t pid);

// The inode number of ours, or 0.
uint64_t own_pid_namespace();

}  // namespace mw
