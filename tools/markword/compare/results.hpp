// What the trials come to, as text and as JSON.
#pragma once

#include "tools/markword/compare/trial.hpp"

namespace mw::compare {

struct Results {
  const Options& options;
  std::vector<Trial> baseline;  // At least two, each paired with the candidate's at its index.
  std::vector<Trial> candidate;
  Words escapes{};  // Programs that were not seen on markword. With any, there is no verdict.
};

// "glibc" and "markword", unless both sides are markword's.
std::string_view baseline_name(const Options& options);
std::string_view candidate_name(const Options& options);

// The columns of a line of progress.
std::string describe(const Trial& trial);

std::string as_text(const Results& results);
std::string as_json(const Results& results);

}  // namespace mw::compare
