// The arithmetic of markword compare. Every sample has at least two values, all above zero.
#pragma once

#include <span>

namespace mw::compare {

struct Summary {
  double mean;
  double deviation;
};

Summary summarize(std::span<const double> sample);

// A geometric mean with its 95% confidence interval.
struct Ratio {
  double estimate;
  double low;
  double high;

  [[nodiscard]] bool is_within_noise() const { return low <= 1 && high >= 1; }
};

// Runs that were made one after the other are paired, which cancels a drift in the machine's speed.
Ratio paired_ratio(std::span<const double> numerators, std::span<const double> denominators);

}  // namespace mw::compare
