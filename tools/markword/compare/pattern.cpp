#include "tools/markword/compare/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>

#include "tools/markword/failure.hpp"
#include "tools/markword/program.hpp"

namespace mw::compare {
namespace {

using Piece = re2::StringPiece;

// A progress display rewrites its line after a carriage return, and may have colours.
Words lines_of(std::string_view output) {
  static const RE2 kEscape(R"(\x1b\[[0-9;?]*[A-Za-z])");
  std::string text(output);
  RE2::GlobalReplace(&text, kEscape, "");
  return split(text, "\r\n");
}

struct Numeral {
  Piece digits;  // With all that could be part of one number, as in "1,234.5" or "1:23".
  Piece word;    // What follows, at once or after a space.
  [[nodiscard]] bool word_clings() const { return !word.empty() && word.begin() == digits.end(); }
};

// The digits in a word, such as "p99", are no numeral.
std::vector<Numeral> numerals_in(Piece line) {
  static const RE2 kToken(R"([\pL_][\pL\d_]*|)"
                          R"((-?\.?\d+(?:[.,:'_\x{2019}\x{202f}\x{a0}]\d+)*(?:[eE][-+]?\d+)?))"
                          R"( ?(\pL[\pL\d]*|%)?)");
  std::vector<Numeral> numerals;
  for (Numeral next; RE2::FindAndConsume(&line, kToken, &next.digits, &next.word);) {
    if (!next.digits.empty()) {
      numerals.push_back(next);
    }
  }
  return numerals;
}

// One of `word`, in the figure's unit. Nothing for a word that is not known.
std::optional<Figure> unit_named(Piece word) {
  static const RE2 kTime(R"((n|u|µ|μ|m|nano|micro|milli|)(?:s|secs?|seconds?))");
  static const RE2 kMultiple(R"(([kKMGT])(i?)(?:[Bb](?:its?|ytes?|ps)?|ops|req|[pqrt]ps)?)");
  std::string prefix;
  std::string binary;
  if (RE2::FullMatch(word, kTime, &prefix)) {
    const bool is_milli = prefix == "m" || prefix == "milli";
    return Figure{prefix.empty() ? 1 : is_milli ? 1e-3 : prefix[0] == 'n' ? 1e-9 : 1e-6, "s"};
  }
  if (RE2::FullMatch(word, kMultiple, &prefix, &binary)) {
    const size_t power = prefix == "k" ? 1 : std::string_view("KMGT").find(prefix) + 1;
    return Figure{std::pow(binary.empty() ? 1000 : 1024, power), ""};
  }
  return std::nullopt;
}

Figure figure_of(const Numeral& numeral) {
  static const RE2 kPlain(R"(-?(?:\d*|[1-9]\d{0,2}(?:[^\d.:]\d{2,3})*[^\d.:]\d{3}))"
                          R"((?:\.\d+)?(?:[eE][-+]?\d+)?)");
  static const RE2 kGrouping(R"([^-+.\deE])");
  const std::string word(numeral.word);
  std::string digits(numeral.digits);
  const std::string written = digits + (numeral.word_clings() ? word : "");
  if (!RE2::FullMatch(digits, kPlain) ||
      (numeral.word_clings() && word.find_first_of("0123456789") != std::string::npos)) {
    fail("'{}' is not a number such as 1234.5, 1,234.5, 1.2k or 12ms{}", written,
         digits.find(',') != std::string::npos ? "; LC_ALL=C may give it a decimal point" : "");
  }
  RE2::GlobalReplace(&digits, kGrouping, "");
  Figure figure = unit_named(word).value_or(Figure{1, numeral.word_clings() ? word : ""});
  figure.value *= std::strtod(digits.c_str(), nullptr);
  if (figure.value <= 0 || !std::isfinite(figure.value)) {
    fail("no ratio can be made from '{}'", written);
  }
  return figure;
}

Piece between(const char* begin, const char* end) { return {begin, size_t(end - begin)}; }

// A group that has only some of a number's digits stands for all. But beyond a comma there may be
// another number.
std::optional<Numeral> numeral_in(Piece group, const std::vector<Numeral>& numerals) {
  for (const Numeral& numeral : numerals) {
    const Piece digits = numeral.digits;
    if (digits.begin() < group.end() && group.begin() < digits.end()) {
      const Piece common =
          between(std::max(digits.begin(), group.begin()), std::min(digits.end(), group.end()));
      if (std::ranges::count(common, ',') != std::ranges::count(digits, ',')) {
        fail("'{}' may be one number or several; match its commas, inside the parentheses or out",
             std::string(digits));
      }
      return numeral;
    }
  }
  return std::nullopt;
}

// "LABEL: 12", "LABEL 12", "LABEL (ms): 12" or "12 LABEL".
std::optional<Numeral> numeral_beside(Piece label, const std::vector<Numeral>& numerals) {
  static const RE2 kSpaces(R"(\s*)");
  static const RE2 kLeadsOn(R"((?:[^\d,;]*[:=])?[\s"'|]*)");
  static const RE2 kTies(R"(.?["'\s]*[:=]["'\s]*)");  // From the label's last byte on.
  std::optional<Numeral> before;
  for (const Numeral& numeral : numerals) {
    const Piece digits = numeral.digits;
    if (digits.end() <= label.begin()) {
      const char* end = unit_named(numeral.word) ? numeral.word.end() : digits.end();
      const bool adjoins =
          RE2::FullMatch(between(std::min(end, label.begin()), label.begin()), kSpaces);
      before = adjoins ? std::optional(numeral) : std::nullopt;
    } else if (digits.begin() >= label.end()) {
      if (!RE2::FullMatch(between(label.end(), digits.begin()), kLeadsOn)) {
        break;
      }
      if (before && !RE2::FullMatch(between(label.end() - 1, digits.begin()), kTies)) {
        fail("there is a number on each side of '{}'; put parentheses around the one to compare",
             std::string(label));
      }
      return numeral;
    }
  }
  return before;
}

// A comma that the pattern itself has beside a group parts two numbers.
void part_at_commas(std::string& line, Piece match, Piece group) {
  for (const char* at : {group.begin() - 1, group.end()}) {
    if (at >= match.begin() && at < match.end() && *at == ',') {
      line[at - line.data()] = ';';
    }
  }
}

}  // namespace

Pattern::Pattern(const std::string& text) : text_(text) {
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  if (const RE2 alone(text, options); text.empty() || !alone.ok()) {
    fail("'{}' is not a regular expression: {}", text,
         text.empty() ? "it is empty" : alone.error());
  }
  expression_ = std::make_shared<RE2>(RE2::QuoteMeta(text) + '|' + text, options);
}

bool Pattern::occurs_in(std::string_view output) const {
  return std::ranges::any_of(lines_of(output), [&](const std::string& line) {
    return RE2::PartialMatch(line, *expression_);
  });
}

Figure Pattern::figure_in(std::string_view output) const {
  Words lines = lines_of(output);
  std::vector<Piece> pieces(1 + expression_->NumberOfCapturingGroups());
  bool has_matched = false;
  for (std::string& line : std::views::reverse(lines)) {
    if (!expression_->Match(line, 0, line.size(), RE2::UNANCHORED, pieces.data(),
                            static_cast<int>(pieces.size())) ||
        pieces[0].empty()) {
      continue;
    }
    has_matched = true;
    for (size_t i = 1; i < pieces.size(); ++i) {
      if (pieces[i].empty()) {
        continue;
      }
      if (text_.find(',') != std::string::npos) {
        part_at_commas(line, pieces[0], pieces[i]);
      }
      if (const auto numeral = numeral_in(pieces[i], numerals_in(line))) {
        return figure_of(*numeral);
      }
    }
    if (const auto numeral = numeral_beside(pieces[0], numerals_in(line))) {
      return figure_of(*numeral);
    }
  }
  fail("{}", has_matched ? "it matches, but no number is beside it or in parentheses"
                         : "no line matches it");
}

}  // namespace mw::compare
