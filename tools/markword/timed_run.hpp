// One timed run of a program.
#pragma once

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

// A file on our stdin is read afresh by each run. Any other input is replaced by none.
TimedRun timed_run(const Words& command, const Variables& variables, bool show_output);

}  // namespace mw
