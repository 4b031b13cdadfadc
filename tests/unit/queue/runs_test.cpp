// How a contender tells a run, and what patience it returns. The lock is a script of glimpses.
#include "lib/queue/runs.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace mw {
namespace {

struct ScriptedLock {
  std::function<Glimpse(uint64_t look)> script;
  mutable uint64_t looks = 0;
};

Glimpse glimpse(const ScriptedLock& lock) { return lock.script(lock.looks++); }

class Runs : public testing::Test {
 protected:
  ThreadRecord self{};
  ThreadRecord runner{};
  ScriptedLock idle{[](uint64_t) { return Glimpse{0, true, nullptr}; }};
  ScriptedLock held{[this](uint64_t) { return Glimpse{1, false, &runner}; }};

  // Seen free at first, and from then on with a new trace at each look.
  ScriptedLock running{[this](uint64_t look) { return Glimpse{look, look % 2 == 0, &runner}; }};
};

TEST_F(Runs, NeedALockThatIsFreeAndTakenAgainAtOnce) {
  EXPECT_TRUE(is_in_a_run(running));
  EXPECT_FALSE(is_in_a_run(idle));
  EXPECT_FALSE(is_in_a_run(held));
}

TEST_F(Runs, SpendTheContendersPatienceAndGiveTheRunnerMore) {
  self.patience = 5 * kMicrosecond;
  let_run_go_on(self, running);
  EXPECT_EQ(self.patience, 0);
  EXPECT_GE(runner.patience, policy::patience_after(5 * kMicrosecond));
  EXPECT_LE(runner.patience, policy::patience_after(kMillisecond));
}

TEST_F(Runs, EndWhenTheLockFallsIdleOrItsOwnerParks) {
  constexpr Nanos kFarTooLong = 3'600'000 * kMillisecond;
  self.patience = kFarTooLong;
  let_run_go_on(self, idle);

  self.patience = kFarTooLong;
  runner.parked = true;
  let_run_go_on(self, held);
  EXPECT_EQ(held.looks, 1);
  EXPECT_EQ(runner.patience, 0);
}

}  // namespace
}  // namespace mw
