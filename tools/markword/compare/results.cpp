#include "tools/markword/compare/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "tools/markword/compare/statistics.hpp"
#include "tools/markword/text.hpp"

namespace mw::compare {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

// Loading the runtime takes up to a millisecond, which is 1% of this.
constexpr double kShortRun = 0.1;

// One row of the table.
struct Measure {
  std::string name;
  std::string unit;
  bool higher_is_better;
  std::vector<double> baseline{};
  std::vector<double> candidate{};

  // Above 1, the candidate is the better.
  [[nodiscard]] Ratio gain() const {
    return higher_is_better ? paired_ratio(candidate, baseline) : paired_ratio(baseline, candidate);
  }

  // By how much the candidate's value differs from the baseline's.
  [[nodiscard]] double percent() const {
    return 100 * std::abs(paired_ratio(candidate, baseline).estimate - 1);
  }
};

struct Measures {
  std::vector<Measure> figures;
  Measure wall;
  Measure cpu;
  Measure memory;
};

Measures measures_of(const Results& results) {
  const auto gather = [&](Measure measure, const auto& value_of) {
    std::ranges::transform(results.baseline, std::back_inserter(measure.baseline), value_of);
    std::ranges::transform(results.candidate, std::back_inserter(measure.candidate), value_of);
    return measure;
  };
  const bool is_server = results.options.load.has_value();
  Measures all{{},
               gather({is_server ? "load time" : "wall time", "s", false}, &Trial::wall),
               gather({is_server ? "server CPU" : "CPU time", "s", false}, &Trial::cpu),
               gather({is_server ? "server memory" : "memory", "bytes", false}, &Trial::memory)};
  for (size_t i = 0; i < results.options.goals.size(); ++i) {
    const Goal& goal = results.options.goals[i];
    all.figures.push_back(gather({inert(goal.pattern.text()),
                                  results.baseline.front().figures[i].unit, goal.higher_is_better},
                                 [i](const Trial& trial) { return trial.figures[i].value; }));
  }
  return all;
}

std::string quantity(double value, const std::string& unit) {
  if (unit == "s") {
    return value < 1e-3 ? fmt::format("{:.1f} us", value * 1e6)
           : value < 1  ? fmt::format("{:.1f} ms", value * 1e3)
                        : fmt::format("{:.3f} s", value);
  }
  if (unit == "bytes") {
    return fmt::format("{:.1f} MiB", value / (1 << 20));
  }
  return (value < 1000 ? fmt::format("{:.4g}", value) : fmt::format("{:.0f}", value)) + inert(unit);
}

std::string mean_and_spread(const std::vector<double>& sample, const std::string& unit) {
  const auto [mean, deviation] = summarize(sample);
  return fmt::format("{} +- {:.1f}%", quantity(mean, unit), 100 * deviation / mean);
}

std::string table(const Options& options, const Measures& all) {
  std::vector<Measure> rows = all.figures;
  rows.insert(rows.end(), {all.wall, all.cpu, all.memory});
  size_t width = 0;
  for (const Measure& row : rows) {
    width = std::max(width, row.name.size() + 2);
  }
  constexpr std::string_view kRow = "{:<{}}{:<21} {:<21} {}\n";
  const std::string ratio =
      std::ranges::any_of(rows, &Measure::higher_is_better)
          ? "gain"
          : fmt::format("{}/{}", baseline_name(options), candidate_name(options));
  std::string text = fmt::format(kRow, "", width, baseline_name(options), candidate_name(options),
                                 ratio + " (95%)");
  for (const Measure& row : rows) {
    const Ratio gain = row.gain();
    text +=
        fmt::format(kRow, row.name, width, mean_and_spread(row.baseline, row.unit),
                    mean_and_spread(row.candidate, row.unit),
                    fmt::format("{:.2f} ({:.2f} to {:.2f})", gain.estimate, gain.low, gain.high));
  }
  return text;
}

std::string verdict(const Options& options, const Measures& all) {
  const std::string_view who = options.baseline ? "The candidate" : "markword";
  std::string text;
  const auto judge = [&](const Measure& measure, std::string_view what,
                         const std::string& if_better, const std::string& if_worse) {
    const Ratio gain = measure.gain();
    text += gain.is_within_noise()
                ? fmt::format("The difference in {} is within noise.\n", what)
                : fmt::format("{} {}.\n", who, gain.estimate > 1 ? if_better : if_worse);
  };
  for (const Measure& figure : all.figures) {
    const auto clause = [&](bool is_better) {
      return fmt::format("is {}: '{}' is {:.1f}% {}", is_better ? "better" : "worse", figure.name,
                         figure.percent(),
                         is_better == figure.higher_is_better ? "higher" : "lower");
    };
    judge(figure, '\'' + figure.name + '\'', clause(true), clause(false));
  }
  // A run that prints a rate often lasts for a fixed time.
  if (all.figures.empty()) {
    judge(all.wall, all.wall.name,
          fmt::format("is faster: {:.2f} times the speed of {}", all.wall.gain().estimate,
                      options.baseline ? "the baseline" : "glibc"),
          fmt::format("is slower: it takes {:.1f}% longer", all.wall.percent()));
  }
  for (const auto& [measure, what] : {std::pair(&all.cpu, "CPU time"), {&all.memory, "memory"}}) {
    judge(*measure, what, fmt::format("uses {:.1f}% less {}", measure->percent(), what),
          fmt::format("uses {:.1f}% more {}", measure->percent(), what));
  }
  if (summarize(all.wall.baseline).mean < kShortRun) {
    text += fmt::format("Runs this short mostly measure start-up. Give the {} more to do.\n",
                        options.load ? "load" : "program");
  }
  return text;
}

std::string settings_text(const RuntimeFlags& flags) {
  Words settings;
  for (const auto& [option, value] : flags) {
    settings.push_back(fmt::format("{}={}", spec_of(option).name, inert(value)));
  }
  return settings.empty() ? "the defaults" : fmt::format("{}", fmt::join(settings, " "));
}

// Null flags are glibc's side.
Json side_json(std::string_view name, const RuntimeFlags* flags) {
  Json settings;
  if (flags != nullptr) {
    settings = Json::object();
    for (const auto& [option, value] : *flags) {
      settings[std::string(spec_of(option).name)] = inert(value);
    }
  }
  return {{"name", name}, {"options", settings}};
}

Json sample_json(const std::vector<double>& sample) {
  const auto [mean, deviation] = summarize(sample);
  return {{"mean", mean}, {"deviation", deviation}, {"values", sample}};
}

Json measure_json(const Measure& measure, bool has_verdict) {
  const Ratio gain = measure.gain();
  const char* word = gain.is_within_noise() ? "within noise"
                     : gain.estimate > 1    ? "better"
                                            : "worse";
  return {{"name", measure.name},
          {"unit", measure.unit.empty() ? Json() : Json(inert(measure.unit))},
          {"better", measure.higher_is_better ? "higher" : "lower"},
          {"baseline", sample_json(measure.baseline)},
          {"candidate", sample_json(measure.candidate)},
          {"gain", {{"estimate", gain.estimate}, {"low", gain.low}, {"high", gain.high}}},
          {"verdict", has_verdict ? Json(word) : Json()}};
}

}  // namespace

std::string_view baseline_name(const Options& options) {
  return options.baseline ? "baseline" : "glibc";
}

std::string_view candidate_name(const Options& options) {
  return options.baseline ? "candidate" : "markword";
}

std::string describe(const Trial& trial) {
  std::string text = fmt::format("{:>10} wall {:>10} CPU {:>11}", quantity(trial.wall, "s"),
                                 quantity(trial.cpu, "s"), quantity(trial.memory, "bytes"));
  for (const Figure& figure : trial.figures) {
    text += fmt::format(" {:>10}", quantity(figure.value, figure.unit));
  }
  return text;
}

std::string as_text(const Results& results) {
  const Options& options = results.options;
  const Measures all = measures_of(results);
  const std::string sides =
      options.baseline
          ? fmt::format("The baseline has {}, and the candidate {}.\n\n",
                        settings_text(*options.baseline), settings_text(options.launch.flags))
          : "";
  return fmt::format(
      "\n{}{}\n{}", sides, table(options, all),
      results.escapes.empty()
          ? verdict(options, all)
          : fmt::format(
                "There is no verdict, as these programs were not seen to run on markword:\n  {}\n",
                fmt::join(results.escapes, "\n  ")));
}

std::string as_json(const Results& results) {
  const Options& options = results.options;
  const Measures all = measures_of(results);
  const bool has_verdict = results.escapes.empty();
  Json command = Json::array();
  for (const std::string& word : options.launch.command) {
    command.push_back(inert(word));
  }
  Json figures = Json::array();
  for (const Measure& figure : all.figures) {
    figures.push_back(measure_json(figure, has_verdict));
  }
  const Json json{{"version", kJsonVersion},
                  {"command", command},
                  {"load", options.load ? Json(inert(*options.load)) : Json()},
                  {"runs", results.baseline.size()},
                  {"baseline", side_json(baseline_name(options),
                                         options.baseline ? &*options.baseline : nullptr)},
                  {"candidate", side_json(candidate_name(options), &options.launch.flags)},
                  {"figures", figures},
                  {"wall_time", measure_json(all.wall, has_verdict)},
                  {"cpu_time", measure_json(all.cpu, has_verdict)},
                  {"memory", measure_json(all.memory, has_verdict)},
                  {"escaped", results.escapes}};
  return json.dump(2) + '\n';
}

}  // namespace mw::compare
