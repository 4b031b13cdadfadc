// Decides which findings the user hears of, and writes the report.
#pragma once

#include "tools/markword/check/formats.hpp"
#include "tools/markword/check/options.hpp"
#include "tools/markword/check/suppressions.hpp"
#include "tools/markword/owned_descriptor.hpp"

namespace mw::checker {

inline constexpr int kFoundSomething = 66;  // The exit status, as with ThreadSanitizer.

// Text is written as each finding comes, and JSON at the end.
class Reporter {
 public:
  // Throws if a suppression is bad, or the output cannot be opened.
  explicit Reporter(const Options& options);

  // False if it is ignored or suppressed. A fault that has been reported is not reported again.
  bool report(Description finding);

  [[nodiscard]] bool would_be_news(const Description& finding) const;

  // `unchecked` says what the report does not cover. Returns whether anything was found.
  bool finish(std::optional<int> wait_status, const Coverage& coverage,
              std::vector<std::string> unchecked);

 private:
  void write(std::string_view text);

  const Options& options_;
  Suppressions suppressions_;
  OwnedDescriptor output_;
  int write_error_ = 0;
  std::set<std::string> reported_;  // Signatures, as are the next.
  std::set<std::string> suppressed_;
  Outcome outcome_;
};

}  // namespace mw::checker
