// Taking a bias away, in both modes and whatever its owner is doing.
#include <poll.h>

#include <csignal>
#include <deque>
#include <tuple>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

enum class Doing : uint8_t { running, asleep, blocking_signals };
constexpr std::array kDoingNames{"_running", "_asleep", "_blocking_signals"};

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

// Keeps an actor at one activity, outside the runtime, until the end of the scope.
class Occupied {
 public:
  Occupied(Actor& actor, Doing doing) : actor_(actor) {
    if (doing == Doing::asleep) {
      await_asleep(actor.tid());
      return;
    }
    actor.start([this, doing] {
      if (doing == Doing::blocking_signals) {
        block_all_signals();
      }
      for (spinning_ = true; spinning_;) {
      }
      return 0;
    });
    await("the owner to run", [this] { return spinning_.load(); });
  }

  ~Occupied() {
    spinning_ = false;
    actor_.finish();
  }

 private:
  Actor& actor_;
  std::atomic<bool> spinning_ = false;
};

class Handshakes : public WithMonitor {
 protected:
  explicit Handshakes(const char* mode) : mode_("revocation", mode) {}
  [[nodiscard]] uint64_t handshakes() const { return by_signal.count() + by_fence.count(); }

  Tally by_signal{"signal_revocations"};
  Tally by_fence{"fence_revocations"};

 private:
  ScopedOption mode_;
};

class LiveOwner : public Handshakes,
                  public testing::WithParamInterface<std::tuple<const char*, Doing>> {
 protected:
  LiveOwner() : Handshakes(std::get<0>(GetParam())) {
    owner.run([this] { return bias_to_caller(monitor); });
  }

  void TearDown() override {
    if (option("revocation") == "fence" || doing() != Doing::running) {
      EXPECT_EQ(by_signal.count(), 0);
    }
    Handshakes::TearDown();
  }

  static Doing doing() { return std::get<1>(GetParam()); }
  Occupied occupy_owner() { return {owner, doing()}; }

  void hold_twice() {
    owner.run(mw_enter, monitor);
    owner.run(mw_enter, monitor);
    EXPECT_EQ(mw_state(&monitor), MW_BIASED);
  }

  Actor owner;
};

INSTANTIATE_TEST_SUITE_P(, LiveOwner,
                         testing::Combine(testing::Values("signal", "fence"),
                                          testing::Values(Doing::running, Doing::asleep,
                                                          Doing::blocking_signals)),
                         [](const auto& test) {
                           return std::string(std::get<0>(test.param)) +
                                  kDoingNames.at(size_t(std::get<1>(test.param)));
                         });

TEST_P(LiveOwner, AFreeBiasGoesThinToTheRevoker) {
  {
    const Occupied occupied = occupy_owner();
    EXPECT_EQ(mw_try_enter(&monitor), 0);
  }
  EXPECT_EQ(mw_state(&monitor), MW_THIN);
  EXPECT_EQ(handshakes(), 1);
  EXPECT_EQ(owner.run(mw_try_enter, monitor), EBUSY);
  EXPECT_EQ(unwind(&monitor), 1);
  EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
}

TEST_P(LiveOwner, AHeldBiasGoesThinToItsHolder) {
  hold_twice();
  {
    const Occupied occupied = occupy_owner();
    EXPECT_EQ(mw_try_enter(&monitor), EBUSY);
  }
  EXPECT_EQ(mw_state(&monitor), MW_THIN);
  EXPECT_EQ(handshakes(), 1);
  EXPECT_EQ(owner.run(unwind, monitor), 2);
  EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
}

TEST_P(LiveOwner, AHeldBiasInflatesForAThreadThatBlocksAndThenDeflates) {
  Actor entrant;
  hold_twice();
  {
    const Occupied occupied = occupy_owner();
    EXPECT_TRUE(entrant.start_and_park(enter_and_exit, monitor));
  }
  EXPECT_EQ(mw_state(&monitor), MW_INFLATED);
  EXPECT_EQ(owner.run(unwind, monitor), 2);
  EXPECT_EQ(entrant.finish(), 0);
  EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
}

TEST_P(LiveOwner, HashingUnlocksAFreeBias) {
  const Occupied occupied = occupy_owner();
  EXPECT_NE(mw_hash(&monitor), 0);
  EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
}

TEST_P(LiveOwner, HashingLeavesAHeldBiasWithItsHolder) {
  uint32_t hash = 0;
  hold_twice();
  {
    const Occupied occupied = occupy_owner();
    hash = mw_hash(&monitor);
  }
  EXPECT_EQ(mw_state(&monitor), MW_INFLATED);
  EXPECT_EQ(owner.run(unwind, monitor), 2);
  EXPECT_EQ(mw_hash(&monitor), hash);
}

TEST_P(LiveOwner, OneHandshakeEndsEveryBiasOfTheThread) {
  std::array<mw_monitor_t, 100> others{};
  for (mw_monitor_t& other : others) {
    owner.run([&] { return bias_to_caller(other); });
  }
  const Occupied occupied = occupy_owner();
  for (mw_monitor_t& other : others) {
    EXPECT_EQ(enter_and_exit(&other), 0);
  }
  EXPECT_EQ(handshakes(), 1);
}

TEST_P(LiveOwner, ALockHeldUnderAnOldEpochStaysHeld) {
  mw_monitor_t other = MW_MONITOR_INIT;
  owner.run([&] { return bias_to_caller(other); });
  hold_twice();
  {
    const Occupied occupied = occupy_owner();
    enter_and_exit(&other);
    EXPECT_FALSE(mw_is_idle(&monitor));
    EXPECT_EQ(mw_try_enter(&monitor), EBUSY);
  }
  EXPECT_EQ(owner.run(unwind, monitor), 2);
}

TEST_P(LiveOwner, RetakesItsOwnStaleBiasWithoutAHandshake) {
  mw_monitor_t other = MW_MONITOR_INIT;
  owner.run([&] { return bias_to_caller(other); });
  {
    const Occupied occupied = occupy_owner();
    enter_and_exit(&other);
  }
  EXPECT_EQ(owner.run(mw_try_enter, monitor), 0);
  EXPECT_EQ(handshakes(), 1);
  EXPECT_EQ(mw_try_enter(&monitor), EBUSY);
  EXPECT_EQ(owner.run(unwind, monitor), 1);
}

class Mode : public Handshakes, public testing::WithParamInterface<const char*> {
 protected:
  Mode() : Handshakes(GetParam()) {}

  static void run_and_die(const Actor::Command& command) {
    pid_t tid = 0;
    {
      Actor mortal;
      tid = mortal.tid();
      mortal.run(command);
    }
    await_reaped(tid);
  }
};

INSTANTIATE_TEST_SUITE_P(, Mode, testing::Values("signal", "fence"),
                         [](const auto& test) { return test.param; });

TEST_P(Mode, ADeadOwnersFreeBiasIsTaken) {
  run_and_die([&] { return bias_to_caller(monitor); });
  EXPECT_EQ(mw_state(&monitor), MW_BIASED);
  EXPECT_EQ(mw_try_enter(&monitor), 0);
  EXPECT_EQ(by_signal.count(), 0);
  EXPECT_EQ(unwind(&monitor), 1);
}

TEST_P(Mode, WhatADeadOwnerHeldStaysHeldAndNoLaterThreadInheritsIt) {
  for (const mw_state_t state : kHeldStates) {
    static std::deque<mw_monitor_t> never_freed;
    mw_monitor_t& abandoned = never_freed.emplace_back();
    run_and_die([&] { return enter_as(state, abandoned); });
    for (int heir = 0; heir < 20; ++heir) {
      run_and_die([&] {
        EXPECT_EQ(mw_exit(&abandoned), EPERM);
        EXPECT_EQ(mw_try_enter(&abandoned), EBUSY);
        return 0;
      });
    }
  }
}

TEST_P(Mode, ASleepingOwnersSystemCallIsNotInterrupted) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  Actor owner;
  std::atomic<bool> biased = false;
  owner.start([&] {
    pollfd readable{ends[0], POLLIN, 0};
    bias_to_caller(monitor);
    biased = true;
    return poll(&readable, 1, -1);
  });
  await("the bias", [&] { return biased.load(); });
  await_asleep(owner.tid());
  EXPECT_EQ(enter_and_exit(&monitor), 0);
  close(ends[1]);
  EXPECT_EQ(owner.finish(), 1);
  close(ends[0]);
}

TEST_P(Mode, TheProgramsOwnHandlerIsNeitherReplacedNorCalled) {
  static std::atomic<int> calls;
  const sighandler_t handler = [](int) { ++calls; };
  const ScopedOption chosen("signal", "SIGUSR2");
  const sighandler_t before = signal(SIGUSR2, handler);
  Actor owner;
  owner.run([&] { return bias_to_caller(monitor); });
  {
    const Occupied occupied(owner, Doing::running);
    EXPECT_EQ(enter_and_exit(&monitor), 0);
  }
  EXPECT_EQ(by_fence.count(), 1);
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(signal(SIGUSR2, before), handler);
}

TEST_P(Mode, ExcludesAnOwnerThatKeepsLocking) {
  std::atomic<int> inside = 0;
  const auto pass_through = [&](std::chrono::nanoseconds stay) {
    MW_GUARD(&monitor);
    EXPECT_EQ(++inside, 1);
    spin_until(read_clock(CLOCK_MONOTONIC) + stay);
    --inside;
  };
  Actor owner;
  for (int round = 0; round < 200; ++round) {
    ASSERT_EQ(mw_destroy(&monitor), 0);
    owner.run([&] { return bias_to_caller(monitor); });
    std::atomic<bool> locking = false;
    owner.start([&] {
      for (locking = true; locking;) {
        pass_through(round * 10ns);
      }
      return 0;
    });
    await("the owner to start", [&] { return locking.load(); });
    pass_through(5us);
    locking = false;
    owner.finish();
  }
}

}  // namespace
}  // namespace mw::test
