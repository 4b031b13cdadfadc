// Plays scenarios. Each seed gets a fresh process, which plays many rounds with random options, so
// that later rounds meet the thread records and pools that earlier ones have used.
#include <getopt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "lib/api/settings.hpp"
#include "lib/queue/object_monitor.hpp"
#include "lib/thread/thread_record.hpp"
#include "tests/explorer/scenario.hpp"

namespace mw::test {
namespace {

constexpr const char* kUsage =
    "Usage: %s [--seed FIRST] [--seeds COUNT] [--rounds COUNT] [--trace] [SCENARIO...]\n"
    "Plays the scenarios whose names begin as given, or all, and stops at the first failure.\n"
    "--trace prints every shared access of the round that fails.\n";

struct Plan {
  uint64_t first_seed = 1;
  uint64_t seeds = 20;
  uint64_t rounds = 200;
};

void choose_options() {
  set_option(Option::bias, one_in(8) ? 0 : 1);
  set_option(Option::bias_after, one_of({0, 0, 0, 1, 2, 256}));
  set_option(Option::revocation,
             static_cast<int32_t>(one_of({Revocation::fence, Revocation::signal})));
  set_option(Option::qmode, one_of({0, 1, 2, 3, 4}));
  set_option(Option::spin, one_in(3) ? 1 : 0);
  set_option(Option::deflate, one_in(6) ? 0 : 1);
}

template <class Table, class Check>
void check_each(const Table& table, Check check) {
  for (Handle handle = 1, last = table.last_handle(); handle <= last; ++handle) {
    check(table[handle]);
  }
}

void check_nothing_is_left() {
  check_each(g_monitors.items(),
             [](const ObjectMonitor& monitor) { CHECK(monitor.word == nullptr); });
  check_each(g_waiters.items(), [](const ObjectWaiter& waiter) {
    CHECK(waiter.state == WaiterState::unused || waiter.state == WaiterState::abandoned);
  });
  check_each(g_threads, [](const ThreadRecord& thread) {
    CHECK(thread.unrecorded_holds + thread.unrecorded_holds_by_others == 0);
    for (const LockRecord& record : thread.records) {
      // A read hold that another thread released stays in its record, where it means nothing.
      CHECK((record.object == 0 || (record.object & kReading) != 0) && record.depth == 0);
    }
  });
}

bool passes(const Scenario& scenario, uint64_t seed, uint64_t rounds) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    world::seed(seed);
    for (uint64_t round = 0; round < rounds; round += scenario.cost) {
      choose_options();
      world::play(scenario.play);
      check_nothing_is_left();
    }
    std::exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) {
    world::fail(std::string("cannot run a process: ") + std::strerror(errno));
  }
  if (WIFSIGNALED(status)) {
    std::printf("%s\n", strsignal(WTERMSIG(status)));
  }
  return status == 0;
}

bool explore(const Scenario& scenario, const Plan& plan) {
  for (uint64_t seed = plan.first_seed; seed - plan.first_seed < plan.seeds; ++seed) {
    if (!passes(scenario, seed, plan.rounds)) {
      std::printf("FAILED: %s --seed %" PRIu64 " --seeds 1 --rounds %" PRIu64 " %s\n",
                  program_invocation_name, seed, plan.rounds, scenario.name.data());
      return false;
    }
  }
  std::printf("%s: %" PRIu64 " rounds passed\n", scenario.name.data(),
              plan.seeds * ((plan.rounds - 1) / scenario.cost + 1));
  return true;
}

bool parse_count(std::string_view text, uint64_t& count) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() && count > 0;
}

bool parse_flags(int argc, char** argv, Plan& plan) {
  const ::option flags[] = {{"seed", required_argument, nullptr, 's'},
                            {"seeds", required_argument, nullptr, 'n'},
                            {"rounds", required_argument, nullptr, 'r'},
                            {"trace", no_argument, nullptr, 't'},
                            {}};
  for (int flag = 0; (flag = getopt_long(argc, argv, "", flags, nullptr)) != -1;) {
    uint64_t& count = flag == 's' ? plan.first_seed : flag == 'n' ? plan.seeds : plan.rounds;
    if (flag == 't') {
      world::trace_failures();
    } else if (flag == '?' || !parse_count(optarg, count)) {
      return false;
    }
  }
  return true;
}

int usage() {
  std::fprintf(stderr, kUsage, program_invocation_short_name);
  for (const Scenario& scenario : Scenario::all()) {
    std::fprintf(stderr, "  %s\n", scenario.name.data());
  }
  return 2;
}

int run(int argc, char** argv) {
  Plan plan;
  if (!parse_flags(argc, argv, plan)) {
    return usage();
  }
  std::vector<Scenario> chosen = optind == argc ? Scenario::all() : std::vector<Scenario>();
  for (const std::string_view prefix : std::span(argv + optind, argv + argc)) {
    const size_t before = chosen.size();
    std::ranges::copy_if(Scenario::all(), std::back_inserter(chosen),
                         [&](const Scenario& one) { return one.name.starts_with(prefix); });
    if (chosen.size() == before) {
      return usage();
    }
  }
  const auto holds = [&](const Scenario& scenario) { return explore(scenario, plan); };
  return std::ranges::all_of(chosen, holds) ? 0 : 1;
}

}  // namespace
}  // namespace mw::test

int main(int argc, char** argv) { return mw::test::run(argc, argv); }
