// The findings that the user does not want to hear of.
#pragma once

#include "tools/markword/check/description.hpp"

namespace mw::checker {

class Suppressions {
 public:
  // Throws, and names the file and the line, if one is bad.
  explicit Suppressions(const std::vector<std::string>& paths);

  [[nodiscard]] bool match(const Description& finding) const;

 private:
  enum class Field : uint8_t { function, library, lock };

  struct Rule {
    std::optional<Kind> kind;  // None is any but a real deadlock.
    Field field;
    std::string pattern;

    [[nodiscard]] bool matches(const std::string& text) const;
    [[nodiscard]] bool matches(const NamedUse& use) const;
  };

  static Rule parse(std::string_view line);

  std::vector<Rule> rules_;
};

}  // namespace mw::checker
