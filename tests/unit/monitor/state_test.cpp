// Earning a bias, inflating and deflating, and what the word carries through it all.
#include <algorithm>
#include <random>
#include <set>
#include <vector>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

// Enters and exits until an entry is biased, and returns how many were not.
int thin_entries(mw_monitor_t& monitor, int limit) {
  for (int entries = 0; entries < limit; ++entries) {
    MW_GUARD(&monitor);
    if (mw_state(&monitor) == MW_BIASED) {
      return entries;
    }
  }
  return limit;
}

// The time that earlier handshakes took holds back new biases for a while.
void await_bias_budget() {
  const ScopedOption streak("bias_after", "1");
  await("biases to be granted again", [] {
    mw_monitor_t probe = MW_MONITOR_INIT;
    return thin_entries(probe, 2) == 1;
  });
}

class Bias : public WithMonitor {
 protected:
  Bias() { await_bias_budget(); }
};

TEST_F(Bias, IsEarnedByAStreak) {
  for (const int streak : {0, 1, 7, 256}) {
    const ScopedOption bias_after("bias_after", std::to_string(streak));
    const Tally biases("biases");
    mw_destroy(&monitor);
    EXPECT_EQ(thin_entries(monitor, 1000), streak);
    EXPECT_EQ(thin_entries(monitor, 1000), 0);
    EXPECT_EQ(mw_state(&monitor), MW_BIASED);
    EXPECT_EQ(biases.count(), 1);
  }
}

TEST_F(Bias, AnotherThreadRestartsTheStreak) {
  const ScopedOption bias_after("bias_after", "10");
  EXPECT_EQ(thin_entries(monitor, 9), 9);
  Actor().run(enter_and_exit, monitor);
  EXPECT_EQ(thin_entries(monitor, 1000), 10);
}

TEST_F(Bias, IsEarnedAgainByALongerStreakAfterARevocation) {
  Actor other;
  other.run([&] { return bias_to_caller(monitor); });
  const ScopedOption bias_after("bias_after", "10");
  enter_and_exit(&monitor);
  await_bias_budget();
  EXPECT_NEAR(thin_entries(monitor, 1000), 20, 1);
}

TEST_F(Bias, IsNeverGrantedWhenOff) {
  const ScopedOption bias_after("bias_after", "0");
  const ScopedOption bias("bias", "off");
  EXPECT_EQ(thin_entries(monitor, 1000), 1000);
}

TEST_F(Bias, WaitsForTheStartupDelay) {
  const ScopedOption bias_after("bias_after", "0");
  {
    const ScopedOption a_day("bias_delay_ms", "86400000");
    EXPECT_EQ(thin_entries(monitor, 1000), 1000);
  }
  const ScopedOption a_moment("bias_delay_ms", "20");
  await("the delay to pass", [&] { return thin_entries(monitor, 1000) < 1000; });
}

TEST_F(Bias, EndsForGoodWithAHash) {
  const ScopedOption bias_after("bias_after", "0");
  bias_to_caller(monitor);
  mw_hash(&monitor);
  EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
  EXPECT_EQ(thin_entries(monitor, 1000), 1000);
}

using Change = InEachState;
RUN_IN_EACH_STATE(Change);

TEST_P(Change, ContentionInflatesAndTheLastThreadOutDeflates) {
  const Tally inflations("inflations");
  const Tally deflations("deflations");
  Actor other;
  enter();
  EXPECT_TRUE(other.start_and_park(enter_and_exit, monitor));
  EXPECT_EQ(mw_state(&monitor), MW_INFLATED);
  mw_exit(&monitor);
  other.finish();
  EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
  EXPECT_EQ(inflations.count(), 1);
  EXPECT_EQ(deflations.count(), 1);
}

TEST_P(Change, WithoutDeflationOnlyDestroyGoesBack) {
  const ScopedOption deflate("deflate", "off");
  enter();
  wait_expired(&monitor);
  mw_exit(&monitor);
  EXPECT_EQ(Actor().run(enter_and_exit, monitor), 0);
  EXPECT_EQ(mw_state(&monitor), MW_INFLATED);
  EXPECT_TRUE(mw_is_idle(&monitor));
  EXPECT_EQ(mw_destroy(&monitor), 0);
  EXPECT_EQ(word_of(monitor), 0);
}

TEST_P(Change, OnlyAnIdleMonitorCanBeDestroyed) {
  Actor owner;
  const auto expect_busy = [&] {
    EXPECT_FALSE(mw_is_idle(&monitor));
    EXPECT_EQ(mw_destroy(&monitor), EBUSY);
  };
  enter_by(owner);
  EXPECT_EQ(owner.run(mw_destroy, monitor), EBUSY);
  expect_busy();
  EXPECT_TRUE(owner.start_and_park(mw_wait, monitor));
  expect_busy();
  guarded_notify(&monitor);
  owner.finish();
  owner.run(mw_exit, monitor);
  mw_set_age(&monitor, 3);
  mw_hash(&monitor);
  EXPECT_EQ(mw_destroy(&monitor), 0);
  EXPECT_EQ(word_of(monitor), 0);
}

// Takes a monitor that the caller holds once through inflation, deflation and a thin entry.
void tour(mw_monitor_t& monitor, const std::function<void()>& check) {
  Actor other;
  check();
  other.run(mw_try_enter, monitor);
  check();
  other.start_and_park(mw_enter, monitor);
  check();
  EXPECT_EQ(unwind(&monitor), 1);
  other.finish();
  check();
  other.run(mw_exit, monitor);
  check();
  other.run(mw_enter, monitor);
  EXPECT_EQ(mw_state(&monitor), MW_THIN);
  check();
  other.run(mw_exit, monitor);
  check();
}

TEST_P(Change, TheHashSurvives) {
  enter();
  const uint32_t hash = mw_hash(&monitor);
  EXPECT_NE(hash, 0);
  EXPECT_EQ(mw_state(&monitor), MW_INFLATED);
  tour(monitor, [&] { EXPECT_EQ(mw_hash(&monitor), hash); });
}

TEST_P(Change, TheAgeSurvivesAndCanBeSetAtEveryStep) {
  unsigned age = MW_MAX_AGE;
  mw_set_age(&monitor, age);
  enter();
  tour(monitor, [&] {
    const mw_state_t state = mw_state(&monitor);
    EXPECT_EQ(mw_age(&monitor), age);
    EXPECT_EQ(mw_set_age(&monitor, --age), 0);
    EXPECT_EQ(mw_set_age(&monitor, MW_MAX_AGE + 1), EINVAL);
    EXPECT_EQ(mw_state(&monitor), state);
  });
}

TEST_P(Change, AnIdleMonitorMovesWithItsHashAndAge) {
  for (const bool hashed : {false, true}) {
    for (const char* deflation : {"on", "off"}) {
      const ScopedOption deflate("deflate", deflation);
      Actor owner;
      enter_by(owner);
      mw_set_age(&monitor, 9);
      const uint32_t hash = hashed ? mw_hash(&monitor) : 0;
      owner.run(mw_exit, monitor);
      ASSERT_TRUE(mw_is_idle(&monitor));
      mw_monitor_t moved = std::exchange(monitor, {});
      EXPECT_EQ(owner.run(mw_enter, moved), 0);
      EXPECT_EQ(mw_try_enter(&moved), EBUSY);
      EXPECT_EQ(owner.run(wait_expired, moved), ETIMEDOUT);
      EXPECT_EQ(owner.run(unwind, moved), 1);
      EXPECT_EQ(mw_age(&moved), 9);
      EXPECT_TRUE(!hashed || mw_hash(&moved) == hash);
      EXPECT_EQ(mw_destroy(&moved), 0);
      EXPECT_EQ(word_of(monitor), 0);
    }
  }
}

TEST_P(Change, AgeAndHashRaceSafelyWithAnOwnerThatKeepsLocking) {
  Actor owner;
  for (int round = 0; round < 100; ++round) {
    ASSERT_EQ(mw_destroy(&monitor), 0);
    enter_by(owner);
    const ScopedOption stays_thin("bias", "off");
    std::atomic<bool> locking = false;
    uint32_t theirs = 0;
    owner.start([&] {
      int errors = mw_exit(&monitor);
      for (locking = true; locking;) {
        errors |= enter_and_exit(&monitor);
      }
      theirs = mw_hash(&monitor);
      return errors;
    });
    await("the owner to start", [&] { return locking.load(); });
    for (unsigned i = 0; i < 500; ++i) {
      mw_set_age(&monitor, i % MW_MAX_AGE);
      EXPECT_EQ(mw_age(&monitor), i % MW_MAX_AGE);
    }
    locking = false;
    const uint32_t ours = mw_hash(&monitor);
    ASSERT_EQ(owner.finish(), 0);
    ASSERT_EQ(ours, theirs);
  }
}

TEST(Hash, DiffersBetweenObjectsThatShareAnAddressInTurn) {
  std::set<uint32_t> hashes;
  for (int i = 0; i < 1000; ++i) {
    mw_monitor_t monitor = MW_MONITOR_INIT;
    hashes.insert(mw_hash(&monitor));
  }
  EXPECT_GE(hashes.size(), 995);
  EXPECT_FALSE(hashes.contains(0));
}

TEST(LockRecords, WhenTheyRunOutLocksStillNestAndReleaseInAnyOrder) {
  std::vector<mw_monitor_t> monitors(500);
  std::vector<mw_monitor_t*> held;
  for (mw_monitor_t& monitor : monitors) {
    EXPECT_EQ(mw_enter(&monitor), 0);
    EXPECT_EQ(mw_enter(&monitor), 0);
    held.push_back(&monitor);
  }
  EXPECT_EQ(mw_state(held.back()), MW_THIN);

  mw_monitor_t hashed = MW_MONITOR_INIT;
  const uint32_t hash = mw_hash(&hashed);
  mw_enter(&hashed);
  EXPECT_EQ(mw_state(&hashed), MW_INFLATED);  // There is nowhere else to keep the hash.
  mw_exit(&hashed);
  EXPECT_EQ(mw_hash(&hashed), hash);

  EXPECT_EQ(wait_expired(held.back()), ETIMEDOUT);
  EXPECT_EQ(Actor().run(mw_try_enter, monitors[400]), EBUSY);
  std::shuffle(held.begin(), held.end(), std::minstd_rand(1));
  for (mw_monitor_t* monitor : held) {
    EXPECT_EQ(unwind(monitor), 2);
    EXPECT_EQ(mw_state(monitor), MW_UNLOCKED);
  }
}

}  // namespace
}  // namespace mw::test
