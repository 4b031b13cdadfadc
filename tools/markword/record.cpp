// The command becomes the program, as `markword run` does, so the process id, the signals and the
// terminal are the program's own. A process apart, the finisher, waits to trim and seal the file.
#include "tools/markword/record.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tools/markword/failure.hpp"
#include "tools/markword/profile/recording.hpp"
#include "tools/markword/run.hpp"
#include "tools/markword/window/window.hpp"

namespace mw {
namespace {

// Whoever reads the program's output, or shares its socket, must not have to wait for us.
void close_all_but(int kept, int also_kept) {
  std::vector<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  for (const int number : numbers) {
    if (number != kept && number != also_kept) {
      close(number);
    }
  }
}

void sum_up(const profile::Profile& profile, const std::string& name) {
  const bool finished = profile.is_finished();
  if (!finished) {
    warn("processes that the program left running go on recording in '{}'", name);
  } else if (profile.processes.empty()) {
    warn("nothing was recorded in '{}'", name);
  } else {
    warn("recorded {} KiB in '{}', for 'markword report' to show",
         (profile.header.used + 1023) / 1024, name);
  }
  if (finished) {  // Otherwise some may be just starting.
    warn_of(find_escapes(profile));
  }
  warn_of(profile.header.dropped);
}

[[noreturn]] void be_finisher(profile::Recording& recording, const std::string& name) {
  try {
    for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGPIPE}) {
      (void)std::signal(number, SIG_IGN);  // A service manager signals every process of a service.
    }
    close_all_but(STDERR_FILENO, recording.descriptor());
    std::filesystem::current_path("/");
    recording.await_program();
    if (!recording.was_withdrawn()) {
      const bool finished = recording.finish(/*may_wait=*/false);
      sum_up(recording.read(), name);
      close(STDERR_FILENO);
      recording.announce_end();
      if (!finished) {
        recording.await_writers();
        recording.finish(/*may_wait=*/true);
      }
    }
  } catch (const profile::Refusal& refusal) {
    warn("'{}' {}", name, refusal.what());
  } catch (const std::exception& error) {
    warn("{}", error.what());
  }
  _exit(0);
}

// It is an orphan in a session of its own, so the program has no child that it did not start, and
// no SIGCHLD for one. While it is orphaned we must not be the one who adopts orphans.
void start_finisher(profile::Recording& recording, const std::string& name) {
  int adopts = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &adopts);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = fork();
  if (parent == 0) {
    setsid();
    const pid_t finisher = fork();
    if (finisher == 0) {
      be_finisher(recording, name);
    }
    _exit(finisher < 0 ? errno : 0);
  }
  int status = 0;
  const int error = parent < 0 || waitpid(parent, &status, 0) < 0 ? errno : WEXITSTATUS(status);
  (void)std::signal(SIGCHLD, SIG_IGN);  // Discards one that is pending.
  (void)std::signal(SIGCHLD, on_child);
  prctl(PR_SET_CHILD_SUBREAPER, adopts);
  if (error != 0) {
    fail("cannot start a process: {}", error_text(error));
  }
}

// The file gets its name last, so a command that is killed leaves nothing behind.
int record_running(const RecordOptions& options) {
  constexpr uint64_t kLargestWindow = profile::kMaxBytes / 2;  // The command adds to it.
  if (!options.launch.command.empty() || !options.launch.flags.empty()) {
    fail("--pid takes no program and no runtime option: the process is running already");
  }
  profile::Recording recording(options.output, profile::kMinBytes, {},
                               profile::Recording::Scope::waits);
  recording.refuse_if_in_use();
  recording.seal(window::record_window(options.pid, options.seconds,
                                       std::min(options.max_size, kLargestWindow)));
  recording.publish();
  sum_up(recording.read(), inert(options.output));
  return 0;
}

}  // namespace

int record(const RecordOptions& options) {
  if (options.output == "-") {
    fail("cannot record to the standard output: --output needs a file");
  }
  if (options.pid != 0) {
    return record_running(options);
  }
  const Words& command = options.launch.command;
  if (command.empty()) {
    fail("PROGRAM or --pid is required\nTry 'markword record --help'.");
  }
  Variables variables = launch_variables(options.launch, Following::on);
  if (!find_program(command.front())) {
    exec_program(command, variables);  // Says why not, before anything is moved.
  }
  profile::Recording recording(options.output, options.max_size, command,
                               profile::Recording::Scope::waits);
  recording.note_start(options.launch);
  variables[profile::kVariable] = recording.variable();
  try {
    if (getpid() != 1) {
      start_finisher(recording, inert(options.output));
    } else {
      warn(
          "'{}' will stay unfinished, as nothing outlives the first process of a container; "
          "'markword report' reads it all the same",
          inert(options.output));
    }
    recording.publish();
    exec_program(command, variables);
  } catch (...) {
    recording.withdraw();
    throw;
  }
}

}  // namespace mw
