// What markword compare makes of given times and output.
#include <gmock/gmock.h>

#include "tools/markword/compare/results.hpp"
#include "tools/markword/compare/statistics.hpp"

namespace mw::compare {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Times {
  std::vector<double> wall;
  std::vector<double> cpu;
};

std::string comparison(const Times& glibc, const Times& markword) {
  const Options options;
  Results results{options, {}, {}};
  for (size_t i = 0; i < glibc.wall.size(); ++i) {
    results.baseline.push_back({glibc.wall[i], glibc.cpu[i], 1, {}});
    results.candidate.push_back({markword.wall[i], markword.cpu[i], 1, {}});
  }
  return as_text(results);
}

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

TEST(Comparison, EachFigureIsJudgedInItsOwnDirection) {
  Options options;
  options.goals = {{Pattern("rate"), true}, {Pattern("delay"), false}};
  const Trial glibc{1, 1, 100, {{2000, ""}, {0.002, "s"}}};
  const Trial markword{2, 1, 110, {{3000, ""}, {0.004, "s"}}};
  const std::string text = as_text({options, {glibc, glibc}, {markword, markword}});
  EXPECT_THAT(text, testing::ContainsRegex("rate +2000 .* 3000 .* 1.50 .1.50 to 1.50.\n"
                                           "delay +2.0 ms .* 4.0 ms .* 0.50 "));
  EXPECT_THAT(text, HasSubstr("markword is better: 'rate' is 50.0% higher"));
  EXPECT_THAT(text, HasSubstr("markword is worse: 'delay' is 100.0% higher"));
  EXPECT_THAT(text, HasSubstr("uses 10.0% more memory"));
  EXPECT_THAT(text, Not(HasSubstr("slower")));
}

TEST(Pattern, ReadsNumbersAsToolsPrintThem) {
  for (const auto& [output, value] :
       std::vector<std::pair<std::string, double>>{{"1,234.5", 1234.5}, {"12,34,567", 1234567},
                                                   {"1'234", 1234},     {"1\u202f234", 1234},
                                                   {"12.3k", 12300},    {"1.5 M", 1.5e6},
                                                   {"2KiB", 2048},      {"9.4 Gbits/sec", 9.4e9},
                                                   {"950us", 950e-6},   {"1.2 msec", 1.2e-3},
                                                   {"3µs", 3e-6},       {"1.2e+06", 1.2e6},
                                                   {".5", 0.5},         {"007.", 7},
                                                   {"12 Mixed", 12},    {"7, and 8", 7},
                                                   {"8\r\n", 8},        {"\x1b[1m9\x1b[0m", 9},
                                                   {"4 \xff\xfe", 4},   {"99.5%", 99.5}}) {
    EXPECT_DOUBLE_EQ(Pattern("Rate").figure_in("rate: " + output).value, value) << output;
  }
}

TEST(Pattern, FindsTheNumberThatIsMeant) {
  for (const auto& [pattern, output] : std::vector<std::pair<std::string, std::string>>{
           {"requests per second", "SET: 1234.5 requests per second, p50=0.3 msec"},
           {"Average Latency (s)", "Average Latency (s):  1234.5 (min 0.1, max 2000)"},
           {"Average Latency", "Average Latency (s):  1234.5"},
           {"p99", "p50: 3 p99: 1234.5"},
           {"99%", "  90%  3\n  99%  1234.5"},
           {"latency", "Latency 1234.5\nLatency Distribution"},
           {"rate", "rate 1\rrate 2\rrate 1234.5\ndone"},
           {"qps", R"({"n": 3, "qps": 1234.5})"},
           {R"((\d+) ops)", "in 3 s, 1234.5 ops"},
           {R"(([\d,.]+) ops)", "1,234.5 ops"},
           {R"((GET|SET) .* avg (\S+))", "SET 3 avg 1.2345k"},
           {R"(^SET,\d+,([\d.]+),)", "SET,100,1234.5,200"}}) {
    EXPECT_DOUBLE_EQ(Pattern(pattern).figure_in(output).value, 1234.5) << pattern;
  }
}

TEST(Pattern, NeverGuesses) {
  for (const auto& [pattern, output, reason] : std::vector<std::array<std::string, 3>>{
           {"rate", "nothing", "no line matches"},
           {"rate", "rate: nan", "no number is beside it"},
           {"rate", "rate: 0", "no ratio"},
           {"rate", "rate: -3", "no ratio"},
           {"rate", "rate: 1e999", "no ratio"},
           {"rate", "rate: 1234,5", "LC_ALL=C"},
           {"rate", "rate: 0,987", "LC_ALL=C"},
           {"rate", "rate: 1.234.567", "not a number"},
           {"real", "real 1m2.5s", "not a number"},
           {"elapsed", "1:02.5 elapsed", "not a number"},
           {"ops/s", "100 ops/s 5 errors", "on each side"},
           {R"(([\d.]+) ops)", "1,234.5 ops", "one number or several"},
           {R"(SET,(\d+))", "SET,100,200", "one number or several"}}) {
    const auto read = [wanted = Pattern(pattern), text = output] { return wanted.figure_in(text); };
    EXPECT_THAT(read, testing::ThrowsMessage<std::runtime_error>(HasSubstr(reason))) << output;
  }
}

}  // namespace
}  // namespace mw::compare
