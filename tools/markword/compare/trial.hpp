// One measured run: of a program, or of a server and its load.
#pragma once

#include <functional>
#include <stdexcept>

#include "tools/markword/compare/options.hpp"

namespace mw::compare {

// Each is above zero.
struct Trial {
  double wall;                  // Of the program or the load, in seconds.
  double cpu;                   // Of the program, or of the server during the load.
  double memory;                // The peak of the program or the server, in bytes.
  std::vector<Figure> figures;  // One for each goal.
};

// Its text is a clause, such as "the load exited with status 3", and the end of the output.
class TrialFailure : public std::runtime_error {
  using runtime_error::runtime_error;
};

struct Hooks {
  std::function<void()> in_program = [] {};   // Called by its process, just before the exec.
  std::function<void()> before_stop = [] {};  // After the measuring, while the server still runs.
};

// The program gets `variables`. No process is left when this returns or throws.
Trial run_trial(const Options& options, const Variables& variables, const Hooks& hooks = {});

}  // namespace mw::compare
