// The report, as text and as JSON.
#pragma once

#include "tools/markword/check/description.hpp"

namespace mw::checker {

// What is known once the run is over.
struct Outcome {
  std::string command;
  std::optional<int> wait_status;  // None if the program was ended for a deadlock.
  std::vector<Description> findings;
  Coverage coverage;
  size_t suppressed = 0;
  std::vector<std::string> unchecked;  // Sentences.
};

std::string as_text(const Description& finding);
std::string as_json(const Outcome& outcome);

}  // namespace mw::checker
