#include "tools/markword/compare.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>

#include "tools/markword/failure.hpp"
#include "tools/markword/obstacle.hpp"
#include "tools/markword/profile/escapes.hpp"
#include "tools/markword/profile/recording.hpp"
#include "tools/markword/statistics.hpp"
#include "tools/markword/text.hpp"
#include "tools/markword/timed_run.hpp"

namespace mw {
namespace {

// Loading the runtime takes up to a millisecond, which is 1% of this.
constexpr double kShortRun = 0.1;

std::string duration(double seconds) {
  return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1000) : fmt::format("{:.3f} s", seconds);
}

std::string mean_and_spread(const std::vector<double>& sample) {
  const auto [mean, deviation] = summarize(sample);
  return fmt::format("{} +- {:.1f}%", duration(mean), 100 * deviation / mean);
}

std::string table_row(std::string_view label, const std::string& glibc, const std::string& markword,
                      const std::string& ratio) {
  return fmt::format("{:<11}{:<22}{:<22}{}\n", label, glibc, markword, ratio);
}

std::string measure_row(std::string_view label, const std::vector<double>& glibc,
                        const std::vector<double>& markword) {
  const Ratio ratio = paired_ratio(glibc, markword);
  return table_row(label, mean_and_spread(glibc), mean_and_spread(markword),
                   fmt::format("{:.2f} ({:.2f} to {:.2f})", ratio.estimate, ratio.low, ratio.high));
}

std::string verdict(Ratio wall, Ratio cpu) {
  const auto percent = [](Ratio ratio) { return 100 * std::abs(1 / ratio.estimate - 1); };
  return (wall.is_within_noise() ? "The difference in wall time is within noise.\n"
          : wall.estimate > 1
              ? fmt::format("markword is faster: {:.2f} times the speed of glibc.\n", wall.estimate)
              : fmt::format("markword is slower: it takes {:.1f}% longer.\n", percent(wall))) +
         (cpu.is_within_noise() ? "The difference in CPU time is within noise.\n"
                                : fmt::format("markword uses {:.1f}% {} CPU time.\n", percent(cpu),
                                              cpu.estimate > 1 ? "less" : "more"));
}

struct Side {
  const char* name;
  bool is_markword;
  Variables variables;
  Times times{};
  Words escapes{};
};

Variables without_preload() {
  return variable("LD_PRELOAD").empty() ? Variables{} : Variables{{"LD_PRELOAD", other_preloads()}};
}

void check_program(const Words& command) {
  if (!find_program(command.front())) {
    exec_program(command, {});  // Fails, and says why.
  }
  if (const auto obstacle = find_obstacle(command.front())) {
    fail("{}, so it cannot be preloaded and there is nothing to compare", inert(obstacle->reason));
  }
  if (struct stat input{}; fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode)) {
    warn("a pipe cannot be read more than once, so the program gets no input; redirect a file");
  }
}

// Records which programs are started and which of them arrive on markword, but not their waits.
TimedRun run_and_find_escapes(const CompareOptions& options, Words& escapes) {
  constexpr uint64_t kRoomForProcesses = 16 << 20;
  const Words& command = options.launch.command;
  profile::Recording recording(std::filesystem::temp_directory_path() / "markword-compare.profile",
                               kRoomForProcesses, command,
                               profile::Recording::Scope::processes_only);
  Variables variables = preload_variables(options.launch.flags, Following::on);
  variables[profile::kVariable] = recording.publish_briefly();
  TimedRun run = timed_run(command, variables, options.show_output,
                           [&] { recording.note_start(options.launch); });
  const profile::Profile seen = recording.read();
  escapes = describe(find_escapes(seen));
  if (const std::string only = only_setting(options.launch.flags);
      escapes.empty() && seen.processes.empty() && !only.empty()) {
    escapes.push_back(fmt::format("'{}': no program that ran has such a name", inert(only)));
  }
  for (const std::string& escape : escapes) {
    warn("not seen on markword: {}", escape);
  }
  return run;
}

// Rounds from 1 on are counted, and earlier ones warm up.
void run_once(const CompareOptions& options, int round, Side& side) {
  const std::string label =
      round > 0 ? fmt::format("run {} of {}", round, options.runs) : "warm-up run";
  const TimedRun run =
      side.is_markword && round == 1 - options.warmup
          ? run_and_find_escapes(options, side.escapes)
          : timed_run(options.launch.command, side.variables, options.show_output, [] {});
  if (run.failure) {
    std::string message =
        fmt::format("{} on {} failed: the program {}", label, side.name, *run.failure);
    for (const std::string& line : split(run.last_errors, "\n")) {
      message += "\n  " + inert(line);
    }
    throw Failure(EXIT_FAILURE, message);
  }
  fmt::print(stderr, "{:<16}{:<9}{:>10} wall {:>10} CPU\n", label, side.name, duration(run.wall),
             duration(run.cpu));
  if (round > 0) {
    side.times.wall.push_back(run.wall);
    side.times.cpu.push_back(run.cpu);
  }
}

}  // namespace

std::string comparison(const Times& glibc, const Times& markword, const Words& escapes) {
  const std::string table = table_row("", "glibc", "markword", "glibc/markword (95%)") +
                            measure_row("wall time", glibc.wall, markword.wall) +
                            measure_row("CPU time", glibc.cpu, markword.cpu) + '\n';
  if (!escapes.empty()) {
    return fmt::format(
        "{}There is no verdict, as these programs were not seen to run on markword:\n  {}\n", table,
        fmt::join(escapes, "\n  "));
  }
  return table +
         verdict(paired_ratio(glibc.wall, markword.wall), paired_ratio(glibc.cpu, markword.cpu)) +
         (summarize(glibc.wall).mean < kShortRun
              ? "Runs this short mostly measure start-up. Give the program more to do.\n"
              : "");
}

int compare(const CompareOptions& options) try {
  check_program(options.launch.command);
  Side glibc{"glibc", false, without_preload()};
  Side markword{"markword", true, preload_variables(options.launch.flags)};
  for (int round = 1 - options.warmup; round <= options.runs; ++round) {
    // Each side goes first in turn. glibc starts, so a program that always fails fails there.
    const bool glibc_first = (round + options.warmup) % 2 == 1;
    run_once(options, round, glibc_first ? glibc : markword);
    run_once(options, round, glibc_first ? markword : glibc);
  }
  fmt::print("\n{}", comparison(glibc.times, markword.times, markword.escapes));
  return markword.escapes.empty() ? 0 : kOwnFailure;
} catch (const Interruption& interruption) {
  (void)raise(interruption.signal);
  return 128 + interruption.signal;  // The first process of a container cannot signal itself.
}

}  // namespace mw
