// The tracer is a thread of its own, and never detaches. When it ends, however that comes about,
// the kernel lets every tracee go: also one that has not stopped yet, or has taken another id by
// exec.
#include "tools/markword/dump/freeze.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <future>
#include <thread>

#include "tools/markword/dump/sleeper.hpp"
#include "tools/markword/failure.hpp"

namespace mw::dump {
namespace {

constexpr std::chrono::milliseconds kReapingPeriod{50};

// For a thread that has gone into an uninterruptible sleep, while the others stand still.
constexpr std::chrono::seconds kPatience{5};
constexpr int kMostRounds = 16;

// The kernel resumes these after a stop. Others, such as epoll_wait, fail with EINTR, or return
// a short count as write does.
constexpr auto kResumedCalls = std::to_array<long>({
    SYS_clock_nanosleep,
    SYS_fcntl,
    SYS_flock,
    SYS_futex,
    SYS_nanosleep,
    SYS_ppoll,
    SYS_pselect6,
    SYS_restart_syscall,
    SYS_rt_sigsuspend,
    SYS_wait4,
    SYS_waitid,
#ifdef SYS_poll
    SYS_pause,
    SYS_poll,
    SYS_select,
#endif
});

bool stop_is_harmless(pid_t tid) {
  const std::optional<Sleeper> asleep = sleeper(tid);
  if (!asleep || std::ranges::count(kResumedCalls, asleep->call) > 0 ||
      status_field(tid, "State").starts_with('T')) {
    return true;
  }
  std::error_code ignored;
  return asleep->call == SYS_read &&
         std::filesystem::is_fifo(fmt::format("/proc/{}/fd/{}", tid, asleep->arguments[0]),
                                  ignored);
}

enum class News : uint8_t { none, stopped, gone };

// Only an exit is collected. A stop keeps its signal, which the thread gets when it is let go.
News news_of(pid_t tid) {
  siginfo_t event{};
  if (waitid(P_PID, tid, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
    return News::gone;
  }
  if (event.si_pid == 0 || event.si_code == CLD_TRAPPED) {
    return event.si_pid == 0 ? News::none : News::stopped;
  }
  waitpid(tid, nullptr, WNOHANG | __WALL);
  return News::gone;
}

// False if the thread has gone.
bool seize(const Process& process, pid_t tid) {
  if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) == 0) {
    ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
    return true;
  }
  const int error = errno;
  const std::string tracer = status_field(tid, "TracerPid");
  if (has_exited(tid)) {
    return false;
  }
  if (tracer != "0") {
    fail("process {} is being traced by process {}; detach that first", process.pid(), tracer);
  }
  process.fail_to_inspect(error);
}

// True if it is stopping any, which may have started yet others.
bool stop_newcomers(const Process& process, bool stop_all, Pauses& pauses) {
  bool any = false;
  for (const pid_t tid : process.threads()) {
    if (pauses.contains(tid)) {
      continue;
    }
    if (!stop_all && !stop_is_harmless(tid)) {
      pauses[tid] = Pause::spared;
    } else if (seize(process, tid)) {
      pauses[tid] = Pause::stopping;
      any = true;
    }
  }
  return any;
}

void await_stops(Pauses& pauses, std::chrono::steady_clock::time_point deadline) {
  for (auto entry = pauses.begin(); entry != pauses.end();) {
    auto& [tid, pause] = *entry;
    const News news = pause == Pause::stopping ? news_of(tid) : News::none;
    pause = news == News::stopped ? Pause::stopped : pause;
    // The first thread's exit is not reported until the others'.
    if (pause == Pause::stopping && (news == News::gone || has_exited(tid))) {
      entry = pauses.erase(entry);
    } else if (pause == Pause::stopping && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else {
      ++entry;
    }
  }
}

// If we were suspended, the process would be too.
class NoSuspension {
 public:
  NoSuspension() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) {
      sigaddset(&signals, signal);
    }
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  ~NoSuspension() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  NoSuspension(const NoSuspension&) = delete;
  NoSuspension& operator=(const NoSuspension&) = delete;

 private:
  sigset_t before_{};
};

}  // namespace

void while_frozen(const Process& process, bool stop_all,
                  const std::function<void(const Pauses&)>& look) {
  const NoSuspension no_suspension;
  std::future<void> tracer = std::async(std::launch::async, [&] {
    Pauses pauses;
    // A spared thread may wake, and start threads for ever.
    for (int round = 0; round < kMostRounds && stop_newcomers(process, stop_all, pauses); ++round) {
      await_stops(pauses, std::chrono::steady_clock::now() + kPatience);
    }
    look(pauses);
  });
  // An exec kills the other threads, and waits until the traced ones have been collected. Meanwhile
  // PTRACE_SEIZE and much of /proc wait for the exec, so the tracer cannot be the one to collect.
  while (tracer.wait_for(kReapingPeriod) != std::future_status::ready) {
    std::ranges::for_each(process.threads(), news_of);
  }
  tracer.get();
}

}  // namespace mw::dump
