#include "tools/markword/sandbox.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "futex/memory.hpp"
#include "futex/safepoint.hpp"
#include "futex/sandbox.hpp"
#include "futex/status.hpp"

namespace mw {
namespace {

// Every call that the runtime makes under a Permit, with arguments like its own.
void make_optional_calls() {
  system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED);

  clockid_t own_clock = 0;
  timespec time{};
  pthread_getcpuclockid(pthread_self(), &own_clock);
  system_call(SYS_clock_gettime, own_clock, &time);
  int answer = 0;
  system_call(SYS_prctl, PR_GET_TSC, &answer);
  system_call(SYS_getcpu, &answer);
  system_call(SYS_getdents64, -1, nullptr, 0);
  system_call(SYS_geteuid);
  system_call(SYS_gettid);
  system_call(SYS_madvise, map_memory(1), 1, MADV_WIPEONFORK);

  if (system_call(SYS_futex, &answer, FUTEX_WAKE_BITSET_PRIVATE, 1, 0, 0, 1) < 0) {
    _exit(1);  // This one must not fail.
  }

  struct stat file {};
  rlimit limit{};
  system_call(SYS_fstat, STDERR_FILENO, &file);
  system_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);

  sched_param scheduling{};
  system_call(SYS_sched_getparam, 0, &scheduling);
  system_call(SYS_sched_getscheduler, 0);
  system_call(SYS_sched_yield);

  const uint64_t no_signals = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &no_signals, nullptr, sizeof no_signals);
  system_call(SYS_tgkill, system_call(SYS_getpid), own_tid(), SIGURG);
}

}  // namespace

// The program will inherit our signals, so SIGCHLD is left as it was, and not pending.
bool survives(const std::function<void()>& calls) {
  if (count_filters() == 0) {
    return true;
  }
  constexpr unsigned kPatienceInSeconds = 5;  // For a filter whose supervisor does not answer.
  const sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    alarm(kPatienceInSeconds);
    calls();
    _exit(0);
  }
  int status = -1;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  signal(SIGCHLD, SIG_DFL);
  signal(SIGCHLD, inherited);
  return status == 0;
}

// A kernel that does not count could not show a descendant that it is under one filter more.
std::optional<uint64_t> harmless_filters() {
  const auto filters = count_filters();
  const bool are_counted = filters && filters == read_status(kOwnStatus, "Seccomp_filters", 10);
  return are_counted && survives(make_optional_calls) ? filters : std::nullopt;
}

}  // namespace mw
