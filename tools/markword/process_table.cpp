#include "tools/markword/process_table.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "tools/markword/owned_descriptor.hpp"
#include "tools/markword/program.hpp"

namespace mw {
namespace {

struct ProcessRow {
  pid_t parent;
  uint64_t start;
};

std::optional<ProcessRow> row_of_running(pid_t pid) {
  constexpr size_t kState = 0, kParent = 1, kThreads = 17, kStart = 19;  // After the name.
  std::string text;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), text, '\0');
  const Words fields = split(text.substr(text.rfind(')') + 1), " ");
  // A process whose main thread has ended shows as a zombie, while its other threads run on.
  if (fields.size() <= kStart || fields[kState] == "X" ||
      (fields[kState] == "Z" && std::stoi(fields[kThreads]) <= 1)) {
    return std::nullopt;
  }
  return ProcessRow{std::stoi(fields[kParent]), std::stoull(fields[kStart])};
}

}  // namespace

std::optional<uint64_t> start_of_process(pid_t pid) {
  const std::optional<ProcessRow> row = row_of_running(pid);
  return row ? std::optional(row->start) : std::nullopt;
}

void await_end_of(pid_t pid, uint64_t start,
                  const std::function<std::chrono::milliseconds()>& meanwhile) {
  constexpr int kPeriodWithoutPidfdMs = 20;  // Linux has them from 5.3 on.
  const OwnedDescriptor pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  pollfd ended{pidfd.get(), POLLIN, 0};
  while (start_of_process(pid) == start) {
    const int pause_ms = meanwhile ? static_cast<int>(meanwhile().count()) : -1;
    if (poll(&ended, 1, pidfd ? pause_ms : kPeriodWithoutPidfdMs) > 0) {
      return;
    }
  }
}

std::vector<pid_t> family_of(pid_t pid) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto other =
        static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (const std::optional<ProcessRow> row = row_of_running(other)) {
      children[row->parent].push_back(other);
    }
  }
  std::vector<pid_t> family{pid};
  for (size_t i = 0; i < family.size(); ++i) {
    const std::vector<pid_t> next = std::move(children[family[i]]);
    family.insert(family.end(), next.begin(), next.end());
  }
  return family;
}

uint64_t own_pid_namespace() {
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

}  // namespace mw
