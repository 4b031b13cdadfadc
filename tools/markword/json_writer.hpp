// Writes a JSON object as it is made, one value to a line, so that it is never whole in memory.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ostream>
#include <utility>

#include "tools/markword/symbols.hpp"

namespace mw {

using Json = nlohmann::ordered_json;

// As text: many readers of JSON round numbers above 2^53.
inline std::string hex(uint64_t address) { return fmt::format("{:#x}", address); }

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

class JsonWriter {
 public:
  explicit JsonWriter(std::ostream& out) : out_(out) {}

  template <class Fill>
  void document(Fill fill) {
    enclose("{}", fill);
    out_ << '\n';
  }

  // `brackets` are "{}" or "[]". The key is null in an array.
  template <class Fill>
  void nest(const char* key, std::string_view brackets, Fill fill) {
    begin_value(key);
    enclose(brackets, fill);
  }

  // An array with one object for each of `items`.
  template <class Items, class Fill>
  void objects(const char* key, const Items& items, Fill fill) {
    nest(key, "[]", [&] {
      for (const auto& item : items) {
        nest(nullptr, "{}", [&] { fill(item); });
      }
    });
  }

  void members(std::initializer_list<std::pair<const char*, Json>> list) {
    for (const auto& [key, value] : list) {
      begin_value(key);
      out_ << value;
    }
  }

  void members(const Frame& frame) {
    members({{"function", or_null(frame.function)},
             {"module", or_null(frame.module)},
             {"offset", hex(frame.offset)},
             {"file", or_null(frame.file)},
             {"line", frame.file.empty() ? Json() : Json(frame.line)}});
  }

 private:
  template <class Fill>
  void enclose(std::string_view brackets, Fill fill) {
    out_ << brackets.front();
    line_start_ += "  ";
    is_first_ = true;
    fill();
    line_start_.resize(line_start_.size() - 2);
    out_ << (std::exchange(is_first_, false) ? "" : line_start_) << brackets.back();
  }

  void begin_value(const char* key) {
    out_ << (std::exchange(is_first_, false) ? "" : ",") << line_start_;
    if (key != nullptr) {
      out_ << '"' << key << "\": ";
    }
  }

  std::ostream& out_;
  std::string line_start_ = "\n";
  bool is_first_ = true;
};

}  // namespace mw
