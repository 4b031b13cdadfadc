#include "tools/markword/record.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tools/markword/failure.hpp"
#include "tools/markword/profile/recording.hpp"
#include "tools/markword/run.hpp"

namespace mw {
namespace {

// From now on the signals that are meant for the program wait for await(), and do not end us.
class Relay {
 public:
  Relay() : on_child_(std::signal(SIGCHLD, SIG_DFL)) {
    sigemptyset(&relayed_);
    for (const int number :
         {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ}) {
      sigaddset(&relayed_, number);
    }
    pthread_sigmask(SIG_BLOCK, &relayed_, &mask_);
  }

  // The program starts with the signal state that we were given.
  [[nodiscard]] pid_t start(const Words& command, const Variables& variables) const {
    const pid_t child = fork();
    if (child < 0) {
      fail("cannot start a process: {}", error_text());
    }
    if (child == 0) {
      (void)std::signal(SIGCHLD, on_child_);
      pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
      exec_program(command, variables);
    }
    return child;
  }

  // Returns the wait status. What the terminal sends has reached the program already.
  [[nodiscard]] int await(pid_t child) const {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
      siginfo_t sent{};
      const bool by_a_process = sigwaitinfo(&relayed_, &sent) > 0 && sent.si_code <= SI_USER;
      if (by_a_process && sent.si_pid != child) {
        kill(child, sent.si_signo);
      }
    }
    return status;
  }

 private:
  sighandler_t on_child_;
  sigset_t relayed_{};
  sigset_t mask_{};
};

void conclude(profile::Recording& recording, const std::string& path) {
  const bool finished = recording.finish();
  if (!recording.has_processes()) {
    warn("nothing was recorded in '{}': the program did not run on markword", path);
  } else if (!finished) {
    warn("processes that the program left running go on recording in '{}'", path);
  } else {
    warn("recorded {} KiB in '{}', for 'markword report' to show",
         (recording.header().used + 1023) / 1024, path);
  }
  warn_of(recording.header().dropped);
}

// Our own core dump would replace the program's.
int end_as(int status) {
  if (WIFEXITED(status)) {
    return WEXITSTATUS(status);
  }
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t fatal;
  sigemptyset(&fatal);
  sigaddset(&fatal, WTERMSIG(status));
  (void)std::signal(WTERMSIG(status), SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  (void)raise(WTERMSIG(status));
  return 128 + WTERMSIG(status);  // The first process of a container cannot signal itself.
}

}  // namespace

int record(const RecordOptions& options) {
  if (options.output == "-") {
    fail("cannot record to the standard output: --output needs a file");
  }
  const Words& command = options.launch.command;
  Variables variables = launch_variables(options.launch);
  if (!find_program(command.front())) {
    exec_program(command, variables);  // Says why not, while an earlier profile is still in place.
  }
  const Relay relay;
  profile::Recording recording(options.output, options.max_size / profile::kBlock * profile::kBlock,
                               fmt::format("{}", fmt::join(command, " ")));
  variables[profile::kVariable] = std::filesystem::canonical(options.output);
  const int status = relay.await(relay.start(command, variables));
  conclude(recording, options.output);
  return end_as(status);
}

}  // namespace mw
