// Finds text, and the number that goes with it, in what a program has printed.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace mw::compare {

struct Figure {
  double value;      // Above zero. 12.3k is 12300, and 950us is 0.00095.
  std::string unit;  // "s" for any time. Otherwise the letters, if any, that cling to the number.
};

// Matches its own text, or as a regular expression, within a line and in any letter case.
class Pattern {
 public:
  explicit Pattern(const std::string& text);  // Throws if it is no regular expression.

  [[nodiscard]] const std::string& text() const { return text_; }

  [[nodiscard]] bool occurs_in(std::string_view output) const;

  // From the last line that has a match and a number for it. Throws if there is none, or if the
  // number could be read in two ways.
  [[nodiscard]] Figure figure_in(std::string_view output) const;

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> expression_;
};

}  // namespace mw::compare
