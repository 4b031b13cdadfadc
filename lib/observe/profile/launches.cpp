#include "lib/observe/profile/launches.hpp"

#include <sys/auxv.h>
#include <sys/syscall.h>

#include "futex/sandbox.hpp"
#include "lib/base/rollout.hpp"
#include "lib/observe/profile/stacks.hpp"
#include "lib/observe/profile/threads.hpp"

namespace mw::profile {
namespace {

constinit Key g_variable_key = 0;  // A program may overwrite its environment.
constinit long g_first_user = 0;

Loss loss_in(char* const* environment, const char* program) {
  // To match a path takes system calls.
  if (const Permit permit(Confinement::inherited);
      permit && !admits(setting_in(environment, Option::only), program)) {
    return Loss::unnamed;
  }
  constexpr std::string_view kLibrary = "libmarkword-preload";
  const std::string_view list = value_in(environment, "LD_PRELOAD");
  if (std::search(list.begin(), list.end(), kLibrary.begin(), kLibrary.end()) == list.end()) {
    return Loss::preload;
  }
  if (key_of_text(value_in(environment, kVariable)) != g_variable_key) {
    return Loss::variable;
  }
  const long user = optional_call(SYS_geteuid);
  return user >= 0 && user != g_first_user ? Loss::user : Loss::none;
}

Ref append_launch(std::string_view directory, std::string_view program, uint32_t pid, Loss loss) {
  return g_arena.append<LaunchEntry>(directory, program, [&](LaunchEntry& entry) {
    entry.pid = pid;
    entry.loss = loss;
  });
}

}  // namespace

std::string_view value_in(char* const* environment, std::string_view name) {
  std::string_view value;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    std::string_view entry = *environment;
    if (entry.starts_with(name) && entry.data()[name.size()] == '=') {
      entry.remove_prefix(name.size() + 1);
      value = entry;
    }
  }
  return value;
}

void start_launches(std::string_view variable) {
  g_variable_key = key_of_text(variable);
  g_first_user = static_cast<long>(getauxval(AT_EUID));
}

Ref begin_launch(Launcher how, const char* program, char* const* environment) {
  if (!g_arena.is_open() || program == nullptr) {
    return 0;
  }
  const Loss loss = loss_in(environment, program);
  if (how == Launcher::shell) {
    return loss != Loss::none && loss != Loss::unnamed ? append_launch("", program, 0, loss) : 0;
  }
  const Directory directory = is_relative_path(program) ? working_directory() : Directory{};
  return append_launch(directory.data(), program,
                       how == Launcher::exec ? std::max(optional_call(SYS_getpid), 0L) : 0, loss);
}

void end_launch(Ref launch, uint32_t pid) {
  if (launch != 0) {
    auto& entry = g_arena.at<LaunchEntry>(launch);
    entry.pid = pid;
    entry.failed = pid == 0;
  }
}

void note_glibc_locks() {
  if (g_arena.is_open()) {
    append_launch("", executable_path(), own_pid(), Loss::glibc);
  }
}

}  // namespace mw::profile
