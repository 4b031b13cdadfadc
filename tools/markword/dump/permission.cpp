// The kernel gives one error for all of its rules. They are tried here in the order of ptrace(2).
#include "tools/markword/dump/permission.hpp"

#include <fmt/core.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "tools/markword/dump/process.hpp"
#include "tools/markword/program.hpp"

namespace mw::dump {
namespace {

uint64_t capabilities_of(pid_t tid, const char* set) {
  return std::strtoull(status_field(tid, set).c_str(), nullptr, 16);
}

// One of its real, effective and saved ids that is not `ours`.
std::optional<unsigned> other_id(pid_t tid, const char* field, unsigned ours) {
  for (const std::string& id : split(status_field(tid, field), "\t")) {
    if (std::stoul(id) != ours) {
      return std::stoul(id);
    }
  }
  return std::nullopt;
}

std::string user_name(uid_t id) {
  const passwd* user = getpwuid(id);
  return user != nullptr ? user->pw_name : std::to_string(id);
}

int yama_scope() {
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  return scope;
}

// What the capability CAP_SYS_PTRACE would override.
std::optional<std::string> rule_for_users(pid_t tid) {
  if (const auto user = other_id(tid, "Uid", geteuid())) {
    return fmt::format("it runs as the user {}, and this command as {}", user_name(*user),
                       user_name(geteuid()));
  }
  if (const auto group = other_id(tid, "Gid", getegid())) {
    return fmt::format("it runs in group {}, and this command in group {}", *group, getegid());
  }
  if ((capabilities_of(tid, "CapPrm") & ~capabilities_of(getpid(), "CapEff")) != 0) {
    return "it has capabilities that this command lacks";
  }
  if (struct stat memory{};
      stat(fmt::format("/proc/{}/mem", tid).c_str(), &memory) == 0 && memory.st_uid != geteuid()) {
    return "it is not dumpable, having changed its user or called prctl(PR_SET_DUMPABLE)";
  }
  if (yama_scope() > 0) {
    return fmt::format("the sysctl kernel.yama.ptrace_scope is {} and not 0", yama_scope());
  }
  return std::nullopt;
}

}  // namespace

std::string explain_refusal(pid_t tid) {
  constexpr int kNobodyMay = 3;
  if (yama_scope() == kNobodyMay) {
    return "the sysctl kernel.yama.ptrace_scope is 3\nOnly a reboot lowers it.";
  }
  const bool is_capable = (capabilities_of(getpid(), "CapEff") >> CAP_SYS_PTRACE & 1) != 0;
  if (const auto rule = is_capable ? std::nullopt : rule_for_users(tid)) {
    return *rule + (geteuid() == 0
                        ? "\nRoot needs CAP_SYS_PTRACE for that; add it to the container."
                        : "\nRun this as root, as a debugger would have to be.");
  }
  return "a security module, a seccomp filter or a user namespace forbids it\n"
         "Run this as root, outside any container or sandbox.";
}

}  // namespace mw::dump
