#include "tools/markword/dump/freeze.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "tools/markword/failure.hpp"
#include "tools/markword/program.hpp"

namespace mw::dump {
namespace {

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
         std::filesystem::is_fifo(fmt::format("/proc/{}/fd/{}", tid, asleep->first_argument),
                                  ignored);
}

// False once the thread is gone.
bool check_on(pid_t tid, Freeze::Thread& thread) {
  // WNOWAIT leaves the signal with the thread, which then gets it even if we are killed.
  siginfo_t event{};
  if (waitid(P_PID, tid, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
    return false;
  }
  if (event.si_pid == 0) {
    return !has_exited(tid);  // The first thread's exit is not reported until the others'.
  }
  if (event.si_code != CLD_TRAPPED) {
    waitpid(tid, nullptr, __WALL);
    return false;
  }
  const bool by_signal = event.si_status >> 8 != PTRACE_EVENT_STOP;
  thread = {Freeze::State::stopped, by_signal ? event.si_status : 0};
  return true;
}

}  // namespace

std::optional<Sleeper> sleeper(pid_t tid) {
  constexpr size_t kFields = 9;  // The call's number, six arguments, sp and pc.
  const Words fields = split(proc_file(tid, "syscall"), " \n");
  if (fields.size() != kFields) {
    return std::nullopt;
  }
  const auto hex = [&](size_t i) { return std::stoull(fields[i], nullptr, 16); };
  return Sleeper{std::stol(fields[0]), hex(1), hex(kFields - 2), hex(kFields - 1)};
}

Freeze::Freeze(const Process& process, bool stop_all) : process_(process), stop_all_(stop_all) {
  // If we were suspended, the process would be too.
  sigset_t suspension;
  sigemptyset(&suspension);
  sigaddset(&suspension, SIGTSTP);
  pthread_sigmask(SIG_BLOCK, &suspension, &our_signals_);
  try {
    // A spared thread may wake, and start threads for ever.
    for (int round = 0; round < kMostRounds && stop_newcomers(); ++round) {
      await_stops();
    }
  } catch (...) {
    await_stops();
    thaw();
    throw;
  }
}

// True if it is stopping any, which may have started yet others.
bool Freeze::stop_newcomers() {
  bool any = false;
  for (const pid_t tid : process_.threads()) {
    if (threads_.contains(tid)) {
      continue;
    }
    if (!stop_all_ && !stop_is_harmless(tid)) {
      threads_[tid].state = State::spared;
    } else if (seize(tid)) {
      threads_[tid].state = State::stopping;
      any = true;
    }
  }
  return any;
}

bool Freeze::seize(pid_t tid) {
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
    fail("process {} is being traced by process {}; detach that first", process_.pid(), tracer);
  }
  process_.fail_to_inspect(error);
}

void Freeze::await_stops() {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    auto& [tid, thread] = *entry;
    if (thread.state == State::stopping && !check_on(tid, thread)) {
      entry = threads_.erase(entry);
    } else if (thread.state == State::stopping && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else {
      ++entry;
    }
  }
}

// A thread that has still not stopped cannot be detached. It is let go when we exit.
void Freeze::thaw() {
  for (auto& [tid, thread] : threads_) {
    if (thread.state != State::spared && check_on(tid, thread)) {
      ptrace(PTRACE_DETACH, tid, nullptr, static_cast<uintptr_t>(thread.signal));
    }
  }
  pthread_sigmask(SIG_SETMASK, &our_signals_, nullptr);
}

}  // namespace mw::dump
