// The stacks of another process's threads, by libdw.
#pragma once

#include "tools/markword/dump/sleeper.hpp"
#include "tools/markword/symbols.hpp"

namespace mw::dump {

struct Stack {
  std::vector<uint64_t> pcs;  // Innermost first. A caller's lies inside its call instruction.
  bool truncated = false;
};

class Unwinder {
 public:
  Unwinder(const Process& process, std::span<const std::string> debug_dirs);
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;

  [[nodiscard]] Stack of_stopped(pid_t tid) const;

  // Knows no registers but sp and pc, so the stack may end early.
  Stack of_sleeper(pid_t tid);

  [[nodiscard]] const Symbolizer& symbols() const { return by_ptrace_; }

  // What libdw's callbacks need for of_sleeper().
  struct Subject {
    const Process& process;
    Sleeper registers{};
  };

 private:
  // libdw takes one source of registers for each session.
  Symbolizer by_ptrace_;
  Symbolizer by_proc_;
  Subject subject_;
};

}  // namespace mw::dump
