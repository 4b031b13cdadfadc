#include "tools/markword/timed_run.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <memory>

#include "tools/markword/failure.hpp"
#include "tools/markword/process_table.hpp"

namespace mw {
namespace {

constexpr double kShortestTime = 1e-6;

double seconds(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

// While this exists, the signals that would end us wait for await(), so that the program ends
// first.
class HeldSignals {
 public:
  HeldSignals() {
    (void)std::signal(SIGCHLD,
                      SIG_DFL);  // If it were ignored, there would be no status to wait for.
    sigemptyset(&held_);
    sigaddset(&held_, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, nullptr, &mask_);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
      struct sigaction action {};
      if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN &&
          sigismember(&mask_, number) == 0) {
        sigaddset(&held_, number);
      }
    }
    pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { release(); }

  void release() const { pthread_sigmask(SIG_SETMASK, &mask_, nullptr); }

  // Returns the wait status.
  int await(pid_t child, rusage& usage) const {
    int status = 0;
    int interruption = 0;
    while (wait4(child, &status, WNOHANG, &usage) == 0) {
      siginfo_t sent{};
      if (sigwaitinfo(&held_, &sent) > 0 && sent.si_signo != SIGCHLD) {
        interruption = sent.si_signo;
        const bool is_key =
            sent.si_code == SI_KERNEL && interruption != SIGHUP;  // All have had it.
        for (const pid_t pid : is_key ? std::vector<pid_t>() : family_of(child)) {
          kill(pid, interruption);
        }
      }
    }
    if (interruption != 0) {
      throw Interruption{interruption};
    }
    return status;
  }

 private:
  sigset_t held_{};
  sigset_t mask_{};
};

[[noreturn]] void become(const Words& command, const Variables& variables, off_t input_start,
                         std::FILE* errors, const std::function<void()>& prepare) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (input_start < 0 || lseek(STDIN_FILENO, input_start, SEEK_SET) < 0) {
    dup2(null, STDIN_FILENO);
  }
  if (errors != nullptr) {
    dup2(null, STDOUT_FILENO);
    dup2(fileno(errors), STDERR_FILENO);
    fcntl(fileno(errors), F_SETFD, FD_CLOEXEC);
  }
  try {
    prepare();
    exec_program(command, variables);
  } catch (const Failure& failure) {
    warn("{}", failure.what());
    _exit(failure.status());
  } catch (const std::exception& error) {
    warn("{}", error.what());
    _exit(kOwnFailure);
  }
}

std::optional<std::string> failure_of(int status) {
  if (WIFSIGNALED(status)) {
    return fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
  }
  if (WEXITSTATUS(status) != 0) {
    return fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  return std::nullopt;
}

std::string tail(std::FILE* file) {
  std::array<char, 2000> text{};
  const off_t size = lseek(fileno(file), 0, SEEK_END);
  const ssize_t length =
      pread(fileno(file), text.data(), text.size(), std::max<off_t>(size - std::ssize(text), 0));
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

}  // namespace

TimedRun timed_run(const Words& command, const Variables& variables, bool show_output,
                   const std::function<void()>& prepare) {
  static const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> errors(
      show_output ? nullptr : std::tmpfile(), std::fclose);
  if (!show_output && !errors) {
    fail("cannot make a temporary file: {}", error_text());
  }
  const HeldSignals signals;

  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) {
    signals.release();
    become(command, variables, input_start, errors.get(), prepare);
  }
  if (child < 0) {
    fail("cannot run '{}': {}", command.front(), error_text());
  }
  rusage usage{};
  const int status = signals.await(child, usage);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  return {.wall = std::max(wall.count(), kShortestTime),
          .cpu = std::max(seconds(usage.ru_utime) + seconds(usage.ru_stime), kShortestTime),
          .failure = failure_of(status),
          .last_errors = errors ? tail(errors.get()) : ""};
}

}  // namespace mw
