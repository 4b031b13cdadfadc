// What markword compare makes of given times.
#include <gmock/gmock.h>

#include "tools/markword/compare.hpp"
#include "tools/markword/statistics.hpp"

namespace mw {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Statistics, IntervalIsStudents) {
  // The logarithms are 0 and ln 4 in turn. For 10 of them t is 2.262.
  const std::vector<double> ones(10, 1.0);
  const Ratio ratio = paired_ratio(std::vector<double>{1, 4, 1, 4, 1, 4, 1, 4, 1, 4}, ones);
  EXPECT_NEAR(ratio.estimate, 2, 1e-9);
  EXPECT_NEAR(ratio.low, 1.186, 0.002);
  EXPECT_NEAR(ratio.high, 3.373, 0.005);
}

TEST(Comparison, PairingSeesThroughDrift) {
  const std::string text = comparison({{2, 4, 8}, {1, 1, 1}}, {{1, 2, 4}, {1.5, 1.5, 1.5}});
  EXPECT_THAT(text, HasSubstr("2.00 (2.00 to 2.00)"));
  EXPECT_THAT(text, HasSubstr("markword is faster: 2.00 times"));
  EXPECT_THAT(text, HasSubstr("uses 50.0% more CPU time"));
  EXPECT_THAT(text, Not(HasSubstr("start-up")));
}

TEST(Comparison, ALossIsCalledALoss) {
  const std::string text = comparison({{1, 1}, {2, 2}}, {{1.25, 1.25}, {1, 1}});
  EXPECT_THAT(text, HasSubstr("markword is slower: it takes 25.0% longer"));
  EXPECT_THAT(text, HasSubstr("uses 50.0% less CPU time"));
}

TEST(Comparison, ScatterIsNoise) {
  const std::string text = comparison({{1.3, 0.9, 1.1}, {1, 1, 1}}, {{1, 1, 1}, {1, 1, 1}});
  EXPECT_THAT(text, HasSubstr("wall time is within noise"));
  EXPECT_THAT(text, HasSubstr("CPU time is within noise"));
}

}  // namespace
}  // namespace mw
