// The program and all that descends from it. Orphans become our children, so none gets out of
// reach.
#pragma once

#include <csignal>
#include <functional>

#include "tools/markword/check/model.hpp"
#include "tools/markword/program.hpp"

namespace mw::checker {

// What the kernel says of a process.
struct Sighting {
  pid_t pid;         // In our namespace.
  uint32_t own_pid;  // In its own.
  uint32_t threads;
  bool is_stopped;
};

class Family {
 public:
  // `prepare` runs in the child, just before it becomes the program.
  Family(const Words& command, const Variables& variables, const std::function<void()>& prepare);
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;

  // Sleeps for at most so long, passes signals on to the program, and notes who has ended.
  void attend(Clock::duration limit);

  // Of the program.
  [[nodiscard]] const std::optional<int>& wait_status() const { return wait_status_; }
  [[nodiscard]] bool has_members() const { return has_members_; }

  // We were sent a signal when the program had ended already.
  [[nodiscard]] bool was_interrupted() const { return was_interrupted_; }

  [[nodiscard]] static std::vector<pid_t> members();
  [[nodiscard]] static std::set<uint32_t> own_pids();
  [[nodiscard]] static std::optional<Sighting> sight(const Process& process);
  void kill_all();

 private:
  sigset_t attended_{};
  pid_t program_;
  std::optional<int> wait_status_;
  bool has_members_ = true;
  bool was_interrupted_ = false;
};

// Returns the exit status, or dies of the same signal.
int pass_on(int wait_status);

}  // namespace mw::checker
