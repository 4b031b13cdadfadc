// One timed run of a program.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tools/markword/program.hpp"

namespace mw {

struct TimedRun {
  double wall;                         // In seconds, and above zero.
  double cpu;                          // Of the program, and of the children that it waited for.
  std::optional<std::string> failure;  // Such as "exited with status 3".
  std::string last_errors;             // The end of its stderr, unless that was shown.
};

// We were told to end during a run. The program was told too, and has ended.
struct Interruption {
  int signal;
};

// A file on our stdin is read afresh by each run. Any other input is replaced by none.
// The program's process calls `prepare` just before it becomes the program.
TimedRun timed_run(const Words& command, const Variables& variables, bool show_output,
                   const std::function<void()>& prepare);

}  // namespace mw
