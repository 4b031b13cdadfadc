// markword compare
#pragma once

#include <string>
#include <vector>

#include "tools/markword/preload.hpp"

namespace mw {

struct CompareOptions {
  Launch launch;
  int runs = 10;  // On each side.
  int warmup = 1;
  bool show_output = false;
};

// In seconds, one value for each run.
struct Times {
  std::vector<double> wall;
  std::vector<double> cpu;
};

// The table, and what it means. No verdict is given if programs escaped from markword's side.
std::string comparison(const Times& glibc, const Times& markword, const Words& escapes = {});

int compare(const CompareOptions& options);

}  // namespace mw
