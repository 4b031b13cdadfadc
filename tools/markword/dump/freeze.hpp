// Holds a process still, in a way that it cannot notice except by the clock.
#pragma once

#include <csignal>
#include <map>

#include "tools/markword/dump/process.hpp"

namespace mw::dump {

// A thread inside a system call.
struct Sleeper {
  long call;
  uint64_t first_argument;
  uint64_t sp;
  uint64_t pc;

  bool operator==(const Sleeper&) const = default;
};

std::optional<Sleeper> sleeper(pid_t tid);

// Stops the threads with ptrace for as long as it lives, and the kernel lets them go if we die.
// Unless `stop_all`, it spares a thread whose system call a stop could cut short.
class Freeze {
 public:
  enum class State : uint8_t { spared, stopping, stopped };
  struct Thread {
    State state = State::spared;
    int signal = 0;  // One that it was about to receive.
  };

  Freeze(const Process& process, bool stop_all);
  Freeze(const Freeze&) = delete;
  Freeze& operator=(const Freeze&) = delete;
  ~Freeze() { thaw(); }

  [[nodiscard]] const std::map<pid_t, Thread>& threads() const { return threads_; }

 private:
  bool stop_newcomers();
  bool seize(pid_t tid);
  void await_stops();
  void thaw();

  const Process& process_;
  const bool stop_all_;
  std::map<pid_t, Thread> threads_;
  sigset_t our_signals_{};
};

}  // namespace mw::dump
