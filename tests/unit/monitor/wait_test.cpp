// Wait, notify and interrupts, and the races between them.
#include <csignal>
#include <random>
#include <set>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

using Wait = InEachState;
RUN_IN_EACH_STATE(Wait);

TEST_P(Wait, ReleasesAtAnyDepthAndRestoresIt) {
  Actor waiter;
  enter_by(waiter);
  waiter.run(mw_enter, monitor);
  waiter.run(mw_enter, monitor);
  EXPECT_TRUE(waiter.start_and_park(mw_wait, monitor));
  EXPECT_FALSE(mw_is_idle(&monitor));
  EXPECT_EQ(mw_try_enter(&monitor), 0);
  EXPECT_EQ(mw_notify(&monitor), 0);
  EXPECT_FALSE(waiter.is_done());
  EXPECT_EQ(unwind(&monitor), 1);
  EXPECT_EQ(waiter.finish(), 0);
  EXPECT_EQ(waiter.run(unwind, monitor), 3);
}

TEST_P(Wait, TimesOutOnEitherClockAndNeverEarly) {
  enter();
  mw_enter(&monitor);
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    const auto start = read_clock(clock);
    const timespec deadline = deadline_in(3ms, clock);
    EXPECT_EQ(mw_wait_until(&monitor, clock, &deadline), ETIMEDOUT);
    EXPECT_GE(read_clock(clock) - start, 3ms);
  }
  EXPECT_EQ(unwind(&monitor), 2);
}

TEST_P(Wait, RefusesABadDeadline) {
  const timespec good = deadline_in(1h);
  const timespec bad{0, 1'000'000'000};
  enter();
  EXPECT_EQ(mw_wait_until(&monitor, CLOCK_THREAD_CPUTIME_ID, &good), EINVAL);
  EXPECT_EQ(mw_wait_until(&monitor, CLOCK_MONOTONIC, &bad), EINVAL);
  EXPECT_EQ(mw_wait_until(&monitor, CLOCK_MONOTONIC, nullptr), EINVAL);
  EXPECT_EQ(unwind(&monitor), 1);
}

TEST_P(Wait, ANotificationIsNotRemembered) {
  enter();
  EXPECT_EQ(mw_notify(&monitor), 0);
  EXPECT_EQ(mw_notify_all(&monitor), 0);
  EXPECT_EQ(mw_state(&monitor), GetParam());
  EXPECT_EQ(wait_expired(&monitor), ETIMEDOUT);
  mw_exit(&monitor);
}

TEST_P(Wait, APendingInterruptReturnsWithoutReleasing) {
  Actor entrant;
  enter();
  mw_interrupt(mw_self());
  EXPECT_EQ(mw_wait(&monitor), EINTR);
  EXPECT_TRUE(entrant.start_and_park(mw_enter, monitor));
  mw_interrupt(mw_self());
  EXPECT_EQ(wait_expired(&monitor), EINTR);
  EXPECT_FALSE(mw_interrupted());
  EXPECT_FALSE(entrant.is_done());
  EXPECT_EQ(unwind(&monitor), 1);
  entrant.finish();
  entrant.run(mw_exit, monitor);
}

TEST_P(Wait, AnInterruptEndsItOnceTheMonitorIsFree) {
  Actor waiter;
  enter_by(waiter);
  waiter.run(mw_enter, monitor);
  EXPECT_TRUE(waiter.start_and_park(mw_wait, monitor));
  mw_enter(&monitor);
  EXPECT_EQ(mw_interrupt(waiter.id()), 0);
  await_asleep(waiter.tid());
  EXPECT_FALSE(waiter.is_done());
  mw_exit(&monitor);
  EXPECT_EQ(waiter.finish(), EINTR);
  EXPECT_FALSE(take_interrupt(waiter));
  EXPECT_EQ(waiter.run(unwind, monitor), 2);
}

using Notify = WithMonitor;

TEST_F(Notify, TakesTheLongestWaiterOnly) {
  std::array<Actor, 3> waiters;
  for (Actor& waiter : waiters) {
    EXPECT_TRUE(waiter.start_and_park(guarded_wait, monitor));
  }
  for (Actor& waiter : waiters) {
    EXPECT_FALSE(waiter.is_done());
    guarded_notify(&monitor);
    EXPECT_EQ(waiter.finish(), 0);
  }
}

TEST_F(Notify, IsTheOnlyThingThatEndsAWaitWithZero) {
  static std::atomic<int> handled;
  handled = 0;
  struct sigaction action {};
  struct sigaction before {};
  action.sa_handler = [](int) { ++handled; };
  sigaction(SIGUSR1, &action, &before);
  Actor waiter;
  EXPECT_TRUE(waiter.start_and_park(guarded_wait, monitor));
  for (int sent = 1; sent <= 10; ++sent) {
    tgkill(getpid(), waiter.tid(), SIGUSR1);
    await("the signal handler", [=] { return handled == sent; });
    enter_and_exit(&monitor);
    await_asleep(waiter.tid());
  }
  EXPECT_FALSE(waiter.is_done());
  guarded_notify(&monitor);
  EXPECT_EQ(waiter.finish(), 0);
  sigaction(SIGUSR1, &before, nullptr);
}

TEST_F(Notify, BeforeAnInterruptLeavesItPending) {
  Actor waiter;
  EXPECT_TRUE(waiter.start_and_park(guarded_wait, monitor));
  mw_enter(&monitor);
  mw_notify(&monitor);
  mw_interrupt(waiter.id());
  mw_exit(&monitor);
  EXPECT_EQ(waiter.finish(), 0);
  EXPECT_TRUE(take_interrupt(waiter));
}

TEST_F(Notify, AfterAnInterruptGoesToTheNextWaiter) {
  Actor first;
  Actor second;
  EXPECT_TRUE(first.start_and_park(guarded_wait, monitor));
  EXPECT_TRUE(second.start_and_park(guarded_wait, monitor));
  mw_enter(&monitor);
  mw_interrupt(first.id());
  mw_notify(&monitor);
  mw_exit(&monitor);
  EXPECT_EQ(first.finish(), EINTR);
  EXPECT_EQ(second.finish(), 0);
}

// Two threads wait and one notification is sent, just as the first has another reason to leave.
// Exactly one of them must get it. The timing homes in on the point where either outcome is as
// likely, whatever the machine's speed.
class Race : public WithMonitor {
 protected:
  static constexpr int kRounds = 300;

  // Returns the first waiter's result.
  int settle() {
    const int result = first.finish();
    if (result == 0) {
      enter_and_exit(&monitor);
      await("the second waiter", [&] { return second.is_done() || second.is_asleep(); });
      EXPECT_FALSE(second.is_done()) << "one notification woke two threads";
      guarded_notify(&monitor);
    }
    EXPECT_EQ(second.finish(), 0);
    lag = std::clamp<std::chrono::nanoseconds>(result == 0 ? lag * 9 / 8 : lag * 8 / 9, 100ns, 1ms);
    return result;
  }

  Actor first;
  Actor second;
  std::chrono::nanoseconds lag = 20us;
};

TEST_F(Race, NotifyAgainstATimeOutIsNeverLost) {
  constexpr auto kTimeOut = 1ms;
  for (int round = 0; round < kRounds; ++round) {
    std::chrono::nanoseconds expiry{};
    first.start_and_park([&] {
      MW_GUARD(&monitor);
      const timespec deadline = deadline_in(kTimeOut);
      expiry = read_clock(CLOCK_MONOTONIC) + kTimeOut;
      return mw_wait_until(&monitor, CLOCK_MONOTONIC, &deadline);
    });
    second.start_and_park(guarded_wait, monitor);
    mw_enter(&monitor);
    spin_until(expiry + lag);
    mw_notify(&monitor);
    mw_exit(&monitor);
    const int result = settle();
    EXPECT_TRUE(result == 0 || result == ETIMEDOUT) << result;
  }
}

TEST_F(Race, NotifyAgainstAnInterruptLosesNeither) {
  Actor interrupter;
  for (int round = 0; round < kRounds; ++round) {
    first.start_and_park(guarded_wait, monitor);
    second.start_and_park(guarded_wait, monitor);
    mw_enter(&monitor);
    const auto start = read_clock(CLOCK_MONOTONIC) + 200us;
    interrupter.start([&] {
      spin_until(start + 2us);
      return mw_interrupt(first.id());
    });
    spin_until(start + lag);
    mw_notify(&monitor);
    mw_exit(&monitor);
    EXPECT_EQ(interrupter.finish(), 0);
    const int result = settle();
    EXPECT_EQ(result, take_interrupt(first) ? 0 : EINTR);
  }
}

TEST_F(Race, AnInterruptAsTheWaitBeginsIsNeverLost) {
  std::minstd_rand random(1);
  for (int round = 0; round < kRounds; ++round) {
    std::atomic<bool> started = false;
    first.start([&] {
      started = true;
      return guarded_wait(&monitor);
    });
    await("the waiter to start", [&] { return started.load(); });
    spin_until(read_clock(CLOCK_MONOTONIC) + random() % 3000 * 1ns);
    mw_interrupt(first.id());
    EXPECT_EQ(first.finish(), EINTR);
  }
}

TEST(Interrupt, IsOneFlagThatReadingClears) {
  Actor other;
  EXPECT_FALSE(take_interrupt(other));
  EXPECT_EQ(mw_interrupt(other.id()), 0);
  EXPECT_EQ(mw_interrupt(other.id()), 0);
  EXPECT_FALSE(mw_interrupted());
  EXPECT_TRUE(take_interrupt(other));
  EXPECT_FALSE(take_interrupt(other));
}

TEST(Interrupt, ToANameThatNoThreadEverHadFails) {
  EXPECT_EQ(mw_interrupt(0), ESRCH);
  EXPECT_EQ(mw_interrupt(UINT64_MAX), ESRCH);
}

// Enough threads come and go that the later ones reuse the records of the earlier.
TEST(Interrupt, ToAnExitedThreadReachesNobody) {
  std::set<mw_thread_t> exited;
  for (int round = 0; round < 150; ++round) {
    pid_t tid = 0;
    mw_thread_t id = 0;
    {
      Actor living;
      tid = living.tid();
      id = living.id();
      for (const mw_thread_t thread : exited) {
        ASSERT_EQ(mw_interrupt(thread), ESRCH);
      }
      ASSERT_FALSE(take_interrupt(living));
      mw_interrupt(id);  // Dies with the thread.
    }
    await_reaped(tid);
    ASSERT_TRUE(id != 0 && exited.insert(id).second);
  }
  EXPECT_FALSE(mw_interrupted());
}

}  // namespace
}  // namespace mw::test
