#include "tools/markword/compare.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "tools/markword/compare/results.hpp"
#include "tools/markword/compare/supervisor.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/obstacle.hpp"
#include "tools/markword/process_table.hpp"
#include "tools/markword/profile/escapes.hpp"
#include "tools/markword/profile/recording.hpp"
#include "tools/markword/text.hpp"

namespace mw::compare {
namespace {

struct Side {
  std::string_view name;
  std::optional<RuntimeFlags> flags;  // Nothing for glibc's.
  Variables variables;
  std::vector<Trial>& trials;
};

Side side_with(std::string_view name, const std::optional<RuntimeFlags>& flags,
               std::vector<Trial>& trials) {
  const Variables without_preload =
      variable("LD_PRELOAD").empty() ? Variables{} : Variables{{"LD_PRELOAD", other_preloads()}};
  return {name, flags, flags ? preload_variables(*flags) : without_preload, trials};
}

void check_options(const Options& options) {
  const Words& command = options.launch.command;
  if (options.load && !options.ready.is_given()) {
    fail(
        "--load needs to know when the server is ready: give --ready-port, --ready-text or "
        "--ready-command");
  }
  if (!find_program(command.front())) {
    exec_program(command, {});  // Fails, and says why.
  }
  if (const auto obstacle = find_obstacle(command.front())) {
    fail("{}, so it cannot be preloaded and there is nothing to compare", inert(obstacle->reason));
  }
  if (struct stat input{}; fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode)) {
    warn("a pipe cannot be read more than once, so the {} gets no input; redirect a file",
         options.load ? "load" : "program");
  }
}

// A program that is just starting has not escaped. Those that have been started by now get time to
// arrive, and later ones are left out, as we are about to kill them.
profile::Profile read_once_settled(const profile::Recording& recording) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  const std::vector<profile::Start> earlier = recording.read().starts;
  const auto read = [&] {
    profile::Profile seen = recording.read();
    std::erase_if(seen.starts, [&](const profile::Start& start) {
      return earlier.empty() || start.at > earlier.back().at;
    });
    return seen;
  };
  const auto may_arrive = [](const profile::Start* start) {
    return start->loss == profile::Loss::none &&
           (start->pid == 0 || start_of_process(static_cast<pid_t>(start->pid)));
  };
  for (profile::Profile seen = read(); std::ranges::any_of(unanswered_starts(seen), may_arrive) &&
                                       std::chrono::steady_clock::now() < deadline;
       seen = read()) {
    std::this_thread::sleep_for(5ms);
  }
  return read();  // One may have arrived and ended since the last look.
}

// Records which programs are started and which of them arrive on markword, but not their waits.
Trial run_and_find_escapes(const Options& options, const RuntimeFlags& flags, Words& escapes) {
  constexpr uint64_t kRoomForProcesses = 16 << 20;
  const Launch launch{flags, options.launch.command};
  profile::Recording recording(std::filesystem::temp_directory_path() / "markword-compare.profile",
                               kRoomForProcesses, launch.command,
                               profile::Recording::Scope::processes_only);
  Variables variables = preload_variables(flags, Following::on);
  variables[profile::kVariable] = recording.publish_briefly();
  profile::Profile seen;
  Trial trial = run_trial(options, variables,
                          {.in_program = [&] { recording.note_start(launch); },
                           .before_stop = [&] { seen = read_once_settled(recording); }});
  Words found = describe(find_escapes(seen));
  if (const std::string only = only_setting(flags);
      found.empty() && seen.processes.empty() && !only.empty()) {
    found.push_back(fmt::format("'{}': no program that ran has such a name", inert(only)));
  }
  for (const std::string& escape : found) {
    warn("not seen on markword: {}", escape);
  }
  if (escapes.empty()) {  // The other side's are the same programs, with other ids.
    escapes = found;
  }
  return trial;
}

// A unit that we do not know has to stay the same, as in "900foo" and "1.2bar" it may not.
void check_units(const Results& results, const Trial& trial) {
  const std::vector<Trial>& earlier =
      results.baseline.empty() ? results.candidate : results.baseline;
  for (size_t i = 0; i < trial.figures.size() && !earlier.empty(); ++i) {
    if (const std::string& unit = earlier.front().figures[i].unit; unit != trial.figures[i].unit) {
      throw TrialFailure(fmt::format("the unit of '{}' has changed from '{}' to '{}'",
                                     results.options.goals[i].pattern.text(), unit,
                                     trial.figures[i].unit));
    }
  }
}

// Rounds from 1 on are counted, and earlier ones warm up.
void run_once(int round, const Side& side, Results& results) {
  const Options& options = results.options;
  const std::string label =
      round > 0 ? fmt::format("run {} of {}", round, options.runs) : "warm-up run";
  try {
    const Trial trial = side.flags && round == 1 - options.warmup
                            ? run_and_find_escapes(options, *side.flags, results.escapes)
                            : run_trial(options, side.variables);
    check_units(results, trial);
    fmt::print(stderr, "{:<16}{:<9}{}\n", label, side.name, describe(trial));
    if (round > 0) {
      side.trials.push_back(trial);
    }
  } catch (const TrialFailure& failure) {
    throw Failure(EXIT_FAILURE,
                  fmt::format("{} on {} failed: {}", label, side.name, failure.what()));
  }
}

Results run_pairs(const Options& options) {
  Results results{options, {}, {}};
  const Side baseline = side_with(baseline_name(options), options.baseline, results.baseline);
  const Side candidate =
      side_with(candidate_name(options), options.launch.flags, results.candidate);
  for (int round = 1 - options.warmup; round <= options.runs; ++round) {
    // Each side goes first in turn. The baseline starts, so what always fails fails there.
    const bool baseline_first = (round + options.warmup) % 2 == 1;
    run_once(round, baseline_first ? baseline : candidate, results);
    run_once(round, baseline_first ? candidate : baseline, results);
  }
  return results;
}

}  // namespace
}  // namespace mw::compare

int mw::compare_sides(const compare::Options& options) try {
  compare::check_options(options);
  const compare::Results results = compare::run_pairs(options);
  fmt::print("{}", options.format == compare::Format::json ? as_json(results) : as_text(results));
  return results.escapes.empty() ? 0 : kOwnFailure;
} catch (const compare::Interruption& interruption) {
  (void)raise(interruption.signal);
  return 128 + interruption.signal;  // The first process of a container cannot signal itself.
}
