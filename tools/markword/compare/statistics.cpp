#include "tools/markword/compare/statistics.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <vector>

namespace mw::compare {
namespace {

// The 97.5% quantile of Student's t. Beyond the table its series in 1/n is within 0.3%.
double student_t(size_t freedom) {
  constexpr std::array kTable{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365};
  const auto n = static_cast<double>(freedom);
  return freedom <= kTable.size() ? kTable.at(freedom - 1) : 1.960 + 2.372 / n + 2.823 / (n * n);
}

}  // namespace

Summary summarize(std::span<const double> sample) {
  const auto size = static_cast<double>(sample.size());
  const double mean = std::accumulate(sample.begin(), sample.end(), 0.0) / size;
  double squares = 0;
  for (const double value : sample) {
    squares += (value - mean) * (value - mean);
  }
  return {mean, std::sqrt(squares / (size - 1))};
}

Ratio paired_ratio(std::span<const double> numerators, std::span<const double> denominators) {
  std::vector<double> logs;
  for (size_t i = 0; i < numerators.size(); ++i) {
    logs.push_back(std::log(numerators[i] / denominators[i]));
  }
  const auto [mean, deviation] = summarize(logs);
  const double margin =
      student_t(logs.size() - 1) * deviation / std::sqrt(static_cast<double>(logs.size()));
  return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

}  // namespace mw::compare
