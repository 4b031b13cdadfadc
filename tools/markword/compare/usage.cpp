#include "tools/markword/compare/usage.hpp"

#include <algorithm>
#include <ctime>

#include "tools/markword/dump/process.hpp"

namespace mw::compare {
namespace {

// Linux counts this in ticks, and a process's own time in nanoseconds.
double cpu_time_of_children(pid_t pid) {
  constexpr size_t kUser = 13, kSystem = 14;  // After the name.
  const std::string text = dump::proc_file(pid, "stat");
  const Words fields = split(text.substr(text.rfind(')') + 1), " ");
  return fields.size() <= kSystem ? 0
                                  : (std::stod(fields[kUser]) + std::stod(fields[kSystem])) /
                                        static_cast<double>(sysconf(_SC_CLK_TCK));
}

double own_cpu_time(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0
             ? static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9
             : 0;
}

// From a line such as "VmHWM:  1200 kB". 0 if there is none.
double bytes_in(const std::string& text, const std::string& name) {
  const size_t at = text.find('\n' + name + ':');
  return at == std::string::npos ? 0 : 1024 * std::strtod(&text[at + name.size() + 2], nullptr);
}

}  // namespace

double cpu_time_of(const Job& job) {
  const std::vector<pid_t> pids = job.processes();
  double seconds = 0;
  for (const pid_t pid : pids) {
    seconds += cpu_time_of_children(pid) + (pid != pids.front() ? own_cpu_time(pid) : 0);
  }
  return seconds;
}

double memory_of(const Job& job) {
  const std::vector<pid_t> pids = job.processes();
  double together = 0;
  double largest = 0;
  for (size_t i = 1; i < pids.size(); ++i) {
    const std::string status = dump::proc_file(pids[i], "status");
    largest = std::max(largest, bytes_in(status, "VmHWM"));
    // To learn a process's share is slow, and takes the permission of a debugger.
    const bool is_alone = pids.size() == 2;
    const double share = is_alone ? 0 : bytes_in(dump::proc_file(pids[i], "smaps_rollup"), "Pss");
    together += share > 0 ? share : bytes_in(status, "VmRSS");
  }
  return std::max(together, largest);
}

}  // namespace mw::compare
