// What the command line asks markword compare for.
#pragma once

#include <optional>

#include "tools/markword/compare/pattern.hpp"
#include "tools/markword/preload.hpp"

namespace mw::compare {

// A number to be taken from the output.
struct Goal {
  Pattern pattern;
  bool higher_is_better;
};

// A server is ready once all of these hold that are given.
struct Readiness {
  std::optional<int> port;
  std::optional<Pattern> text;
  std::optional<std::string> command;
  double timeout = 60;  // In seconds.

  [[nodiscard]] bool is_given() const { return port || text || command; }
};

enum class Format : uint8_t { text, json };

struct Options {
  Launch launch;
  std::optional<RuntimeFlags> baseline;  // Or that side is glibc's.
  std::optional<std::string> load;       // With one, the program is a server.
  Readiness ready;
  double stop_timeout = 10;  // In seconds.
  std::vector<Goal> goals;
  int runs = 10;  // On each side.
  int warmup = 1;
  bool show_output = false;
  Format format = Format::text;
};

}  // namespace mw::compare
