// What shows only while two threads really run at once. Exits with 77 where they cannot.
#include <sched.h>
#include <sys/resource.h>

#include <optional>
#include <vector>

#include "lib/monitor/mark_word.hpp"
#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

std::vector<int> usable_cpus() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

void pin(const Actor& actor, int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  ASSERT_EQ(sched_setaffinity(actor.tid(), sizeof set, &set), 0);
}

long context_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

// Spins for as long as `running` is set, and tells whether it had a CPU throughout. A hypervisor
// takes one away with no context switch, which shows as a gap in time.
bool stays_on_cpu(std::atomic<bool>& running) {
  constexpr auto kLongestGap = 80us;
  const long switches = context_switches();
  auto last = read_clock(CLOCK_MONOTONIC);
  bool steady = true;
  running = true;
  for (bool again = true; again;) {
    again = running;
    const auto now = read_clock(CLOCK_MONOTONIC);
    steady &= now - std::exchange(last, now) < kLongestGap;
  }
  return steady && context_switches() == switches;
}

class TwoCpus : public WithMonitor {
 protected:
  void SetUp() override {
    const std::vector<int> cpus = usable_cpus();
    if (cpus.size() < 2) {
      GTEST_SKIP() << "only one CPU is usable";
    }
    pin(owner, cpus.front());
    pin(other, cpus.back());
  }

  // Whether the handler answered a revocation; empty if the owner was not running all along.
  std::optional<bool> revoke_from_running_owner() {
    const Tally by_signal("signal_revocations");
    std::atomic<bool> running = false;
    mw_destroy(&monitor);
    owner.run([&] { return bias_to_caller(monitor); });
    other.run([&] {
      owner.start([&] { return stays_on_cpu(running); });
      await("the owner to run", [&] { return running.load(); });
      enter_and_exit(&monitor);
      running = false;
      return 0;
    });
    return owner.finish() != 0 ? std::optional(by_signal.count() == 1) : std::nullopt;
  }

  void expect_answers_from_the_handler() {
    constexpr int kRounds = 300;
    int rounds = 0;
    int answered = 0;
    for (const auto start = read_clock(CLOCK_MONOTONIC); rounds < kRounds;) {
      if (read_clock(CLOCK_MONOTONIC) - start > 10s) {
        GTEST_SKIP() << "the machine is too busy to keep the owner running";
      }
      const std::optional<bool> by_handler = revoke_from_running_owner();
      rounds += by_handler.has_value() ? 1 : 0;
      answered += by_handler.value_or(false) ? 1 : 0;
    }
    std::printf("the handler answered %d of %d handshakes\n", answered, kRounds);
    EXPECT_GE(answered, kRounds * 9 / 10);
  }

  // The owner outlasts every spin. Each step of debt halves the next one.
  unsigned spin_debt_after_long_holds() {
    for (int round = 0; round < 50; ++round) {
      owner.run(mw_enter, monitor);
      other.start_and_park(enter_and_exit, monitor);
      owner.run(mw_exit, monitor);
      other.finish();
    }
    return MarkWord(word_of(monitor)).spin_debt();
  }

  Actor owner;
  Actor other;
};

TEST_F(TwoCpus, ARunningOwnerAnswersFromTheHandler) {
  const ScopedOption revocation("revocation", "signal");
  expect_answers_from_the_handler();
}

TEST_F(TwoCpus, AnotherSignalServesAsWell) {
  const ScopedOption revocation("revocation", "signal");
  const ScopedOption signal("signal", "SIGUSR1");
  expect_answers_from_the_handler();
}

TEST_F(TwoCpus, ALockLearnsThatSpinningOnItFails) { EXPECT_GT(spin_debt_after_long_holds(), 0); }

TEST_F(TwoCpus, WithSpinningOffThereIsNothingToLearn) {
  const ScopedOption spin("spin", "off");
  EXPECT_EQ(spin_debt_after_long_holds(), 0);
}

}  // namespace
}  // namespace mw::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  return status == 0 && testing::UnitTest::GetInstance()->skipped_test_count() > 0 ? 77 : status;
}
