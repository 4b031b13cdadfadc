// A command, together with every process that descends from it.
//
// Our child is a keeper, which starts the command and adopts its orphans. So a server that
// daemonises is still found below the keeper, and the job is over when the keeper has no child. It
// tells us of each exit through a pipe. If we die, even by SIGKILL, it kills them all.
#pragma once

#include <poll.h>

#include <array>
#include <csignal>
#include <functional>
#include <optional>
#include <string>

#include "tools/markword/owned_descriptor.hpp"
#include "tools/markword/program.hpp"

namespace mw::compare {

struct Task {
  Words command;
  Variables variables{};
  bool is_server = false;    // It gets a process group of its own, so no key reaches it.
  bool reads_input = false;  // A file on our stdin, afresh each time. Any other input is none.
  bool keeps_stdout = true;  // Or that is discarded. Its stderr is always kept.
  int shows_stdout_on = -1;  // A descriptor of ours, if its output is to be let through.
  std::function<void()> prepare = [] {};  // Called by the process that becomes the command.
};

struct Exit {
  bool is_first;  // Of the process that became the command, and not of an orphan.
  int status;
  double wall;    // In seconds since the command was started.
  double cpu;     // With that of the children that it waited for.
  double memory;  // In bytes: the largest peak among the same processes.

  [[nodiscard]] bool is_success() const { return status == 0; }
  [[nodiscard]] bool is_crash() const;         // By a signal that we would not send.
  [[nodiscard]] std::string describe() const;  // "exited with status 3"
};

class Job {
 public:
  // The command starts with the signal mask `mask`.
  Job(const Task& task, const sigset_t& mask);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { kill(); }

  // When poll() finds one of these ready, collect() has something to do. It never blocks.
  [[nodiscard]] std::array<pollfd, 2> descriptors() const;
  void collect();

  [[nodiscard]] bool is_server() const { return is_server_; }
  [[nodiscard]] bool is_over() const { return !news_; }

  // That of the command. For a server that has daemonised, that of its last orphan so far, or of
  // one that has crashed.
  [[nodiscard]] const std::optional<Exit>& exit() const { return exit_; }

  // The last several megabytes.
  [[nodiscard]] const std::string& output() const { return output_; }

  // Parents come first, and the keeper before all.
  [[nodiscard]] std::vector<pid_t> processes() const;

  void send(int signal) const;

  // Returns once all have ended.
  void kill();

 private:
  void read_output();
  void note(const Exit& exit);

  bool is_server_;
  int shows_output_on_ = -1;
  pid_t keeper_ = 0;
  OwnedDescriptor news_;
  OwnedDescriptor pipe_;
  std::optional<Exit> exit_;
  std::string output_;
};

}  // namespace mw::compare
