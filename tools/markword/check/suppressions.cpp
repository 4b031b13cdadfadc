#include "tools/markword/check/suppressions.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <cstring>
#include <fstream>

#include "lib/base/option_table.hpp"
#include "tools/markword/failure.hpp"

namespace mw::checker {

Kind kind_named(std::string_view name) {
  const auto* known = std::ranges::find_if(
      kKindNames, [&](std::string_view word) { return same_word(name, word); });
  if (known == kKindNames.end()) {
    fail("'{}' is not a kind of report; expected one of {}", inert(trimmed(name)),
         fmt::join(kKindNames, ", "));
  }
  return static_cast<Kind>(known - kKindNames.begin());
}

Suppressions::Suppressions(const std::vector<std::string>& paths) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  for (const std::string& path : paths) {
    std::ifstream file(path);
    std::array<char, 4096> buffer{};
    int number = 1;
    for (; file.getline(buffer.data(), buffer.size()); ++number) {
      std::string_view line(buffer.data(), file.gcount() - (file.eof() ? 0 : 1));
      line = trimmed(line.substr(line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
      try {
        if (!line.empty() && !line.starts_with('#')) {
          rules_.push_back(parse(line));
        }
      } catch (const std::runtime_error& error) {
        fail("{}:{}: {}", inert(path), number, error.what());
      }
    }
    if (!file.is_open() || file.bad()) {
      fail("cannot read '{}': {}", inert(path), error_text());
    }
    if (!file.eof()) {
      fail("{}:{}: the line is longer than {} bytes", inert(path), number, buffer.size() - 1);
    }
  }
}

Suppressions::Rule Suppressions::parse(std::string_view line) {
  constexpr std::array kFields{"function", "library", "lock"};
  const size_t colon = line.find(':');
  const Words words = split(std::string(line.substr(0, colon)), " \t");
  const auto* field = std::ranges::find_if(
      kFields, [&](const char* name) { return !words.empty() && same_word(words.back(), name); });
  if (colon == std::string_view::npos || field == kFields.end() || words.size() > 2) {
    fail("expected [KIND] function:PATTERN, library:PATTERN or lock:PATTERN, not '{}'",
         inert(line));
  }
  std::string_view pattern = line.substr(colon + 1);
  pattern = trimmed(pattern.substr(0, std::min(pattern.find(" #"), pattern.find("\t#"))));
  if (pattern.empty()) {
    fail("'{}' has no pattern", inert(line));
  }
  return {words.size() == 2 ? std::optional(kind_named(words.front())) : std::nullopt,
          static_cast<Field>(field - kFields.begin()), std::string(pattern)};
}

// A name such as "operator[]" also matches as it stands.
bool Suppressions::Rule::matches(const std::string& text) const {
  return !text.empty() && (text == pattern || fnmatch(pattern.c_str(), text.c_str(), 0) == 0);
}

bool Suppressions::Rule::matches(const NamedUse& use) const {
  if (field == Field::lock) {
    return use.lock && (matches(use.lock->name) || matches(use.lock->stem) ||
                        (use.lock->stem.empty() && !use.lock->first_use.empty() &&
                         matches(use.lock->first_use.front()->function)));
  }
  return std::ranges::any_of(use.stack, [&](const Frame* frame) {
    const std::string& name = field == Field::function ? frame->function : frame->module;
    // "Queue::push" stands for "Queue::push(int)", and "libz.so" for "libz.so.1".
    const size_t end = field == Field::function ? name.rfind('(') : name.find(".so.");
    return matches(name) ||
           (end != std::string::npos &&
            matches(name.substr(0, end + (field == Field::function ? 0 : strlen(".so")))));
  });
}

bool Suppressions::match(const Description& finding) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return (rule.kind ? rule.kind == finding.kind : finding.kind != Kind::deadlock) &&
           std::ranges::any_of(finding.parts, [&](const NamedPart& part) {
             return rule.matches(part.held) || rule.matches(part.call);
           });
  });
}

}  // namespace mw::checker
