// What each call means, in scripted interleavings.
#include <sys/resource.h>

#include <string>

#include "tests/uring/fixture.hpp"

namespace mw::test {
namespace {

class Entry : public EachWay {
 protected:
  Actor holder;
};
RUN_EACH_WAY(Entry);

TEST_P(Entry, TakesAFreeMonitorAtOnce) {
  EXPECT_EQ(enter(1), 0);
  EXPECT_EQ(unwind(&monitor), 1);
  EXPECT_EQ(loop.poll(), std::nullopt);
}

TEST_P(Entry, FailsOnAForwardedMonitor) {
  mw_monitor_t copy;
  ASSERT_EQ(mw_forward(&monitor, &copy), 0);
  EXPECT_EQ(enter(1), ESTALE);
  EXPECT_EQ(loop.poll(), std::nullopt);
  EXPECT_EQ(mw_destroy(&monitor), 0);
}

TEST_P(Entry, CompletesAfterTheOwnersExitInEveryState) {
  for (const mw_state_t state : kHeldStates) {
    holder.run([&] { return enter_as(state, monitor); });
    ASSERT_EQ(enter(state), EINPROGRESS);
    EXPECT_EQ(loop.poll(), std::nullopt);
    holder.run(mw_exit, monitor);
    loop.ring.sleep();
    EXPECT_EQ(next_and_exit(), Done(state, 0));
    EXPECT_EQ(mw_destroy(&monitor), 0);
  }
}

TEST_P(Entry, DoesNotReenterInAnyState) {
  for (const mw_state_t state : kHeldStates) {
    enter_as(state, monitor);
    ASSERT_EQ(enter(1), EINPROGRESS);
    ASSERT_EQ(mw_enter(&monitor), 0);
    ASSERT_EQ(mw_exit(&monitor), 0);
    EXPECT_EQ(loop.poll(), std::nullopt);
    EXPECT_EQ(unwind(&monitor), 1);
    EXPECT_EQ(next_and_exit(), Done(1, 0));
    EXPECT_EQ(mw_destroy(&monitor), 0);
  }
}

TEST_P(Entry, RequestsOfOneLoopTakeTurns) {
  ASSERT_EQ(enter(1), 0);
  ASSERT_EQ(enter(2), EINPROGRESS);
  ASSERT_EQ(enter(3), EINPROGRESS);
  mw_exit(&monitor);
  ASSERT_EQ(enter(4), EINPROGRESS) << "it went ahead of earlier requests";
  for (const uint64_t name : {2, 3, 4}) {
    EXPECT_FALSE(mw_is_idle(&monitor));
    EXPECT_EQ(loop.next(), Done(name, 0));
    EXPECT_EQ(loop.poll(), std::nullopt);
    EXPECT_EQ(unwind(&monitor), 1);
  }
}

TEST_P(Entry, TimesOutOnEitherClock) {
  holder.run(mw_enter, monitor);
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    const auto start = read_clock(clock);
    ASSERT_EQ(enter_for(5ms, 1, clock), EINPROGRESS);
    EXPECT_EQ(loop.next(), Done(1, ETIMEDOUT));
    EXPECT_GE(read_clock(clock) - start, 5ms);
    EXPECT_FALSE(mw_holds(&monitor));
  }
  holder.run(mw_exit, monitor);
}

TEST_P(Entry, AnEarlierDeadlineOvertakesOneThatIsOnTheRing) {
  holder.run(mw_enter, monitor);
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    ASSERT_EQ(enter_for(1h, 1, clock), EINPROGRESS);
    EXPECT_EQ(loop.poll(), std::nullopt);
    ASSERT_EQ(enter_for(2ms, 2, clock), EINPROGRESS);
    EXPECT_EQ(loop.next(), Done(2, ETIMEDOUT));
  }
  holder.run(mw_exit, monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
  EXPECT_EQ(next_and_exit(), Done(1, 0));
  EXPECT_TRUE(loop.other_io.empty());
}

TEST_P(Entry, AcceptsTheEndsOfTime) {
  holder.run(mw_enter, monitor);
  const timespec never{INT64_MAX, 999'999'999};
  const timespec long_ago{INT64_MIN, 0};
  ASSERT_EQ(mw_uring_enter_until(loop, &monitor, CLOCK_REALTIME, &never, 1), EINPROGRESS);
  EXPECT_EQ(loop.poll(), std::nullopt);
  ASSERT_EQ(mw_uring_enter_until(loop, &monitor, CLOCK_REALTIME, &long_ago, 2), EINPROGRESS);
  EXPECT_EQ(loop.next(), Done(2, ETIMEDOUT));
  holder.run(mw_exit, monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(Entry, CancellingOneThatWasWokenLosesNoWakeUp) {
  for (const auto end : {mw_uring_cancel, mw_uring_withdraw}) {
    holder.run(mw_enter, monitor);
    ASSERT_EQ(enter(1), EINPROGRESS);
    ASSERT_EQ(enter(2), EINPROGRESS);
    holder.run(mw_exit, monitor);
    ASSERT_EQ(end(loop, 1), 0);
    if (end == mw_uring_cancel) {
      EXPECT_EQ(mw_uring_cancel(loop, 1), EALREADY);
      EXPECT_EQ(loop.next(), Done(1, ECANCELED));
    }
    EXPECT_FALSE(mw_holds(&monitor));
    EXPECT_FALSE(mw_is_idle(&monitor));
    EXPECT_EQ(end(loop, 1), ENOENT);
    EXPECT_EQ(next_and_exit(), Done(2, 0));
  }
}

TEST_P(Entry, TheLastToLeaveDeflates) {
  holder.run(mw_enter, monitor);
  ASSERT_EQ(enter(1), EINPROGRESS);
  holder.run(mw_exit, monitor);
  EXPECT_EQ(mw_destroy(&monitor), EBUSY);
  EXPECT_EQ(mw_uring_withdraw(loop, 1), 0);
  EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
}

TEST_P(Entry, RefusesBadCalls) {
  const timespec valid{};
  const timespec invalid{0, 1'000'000'000};
  for (const auto call : {mw_uring_enter_until, mw_uring_wait_until}) {
    EXPECT_EQ(call(loop, &monitor, CLOCK_BOOTTIME, &valid, 1), EINVAL);
    EXPECT_EQ(call(loop, &monitor, CLOCK_MONOTONIC, &invalid, 1), EINVAL);
    EXPECT_EQ(call(loop, &monitor, CLOCK_MONOTONIC, nullptr, 1), EINVAL);
    EXPECT_EQ(call(nullptr, &monitor, CLOCK_MONOTONIC, &valid, 1), EINVAL);
  }
  EXPECT_EQ(mw_uring_wait(loop, &monitor, 1), EPERM);
  EXPECT_EQ(mw_uring_next(loop, nullptr), EINVAL);
  EXPECT_FALSE(mw_uring_claim(loop, nullptr));
  mw_uring_t* other = nullptr;
  EXPECT_EQ(mw_uring_create(&other, loop.ring.get(), 2), EINVAL);
  EXPECT_EQ(mw_uring_create(&other, nullptr, 0), EINVAL);
}

TEST_P(Entry, ALoopChangesThreadsOnlyWhileIdle) {
  begin_wait(1);
  EXPECT_EQ(holder.run([&] { return enter(2); }), EPERM);
  EXPECT_EQ(holder.run([&] { return mw_uring_cancel(loop, 1); }), EPERM);
  EXPECT_EQ(holder.run([&] { return mw_uring_destroy(loop); }), EPERM);
  EXPECT_EQ(mw_uring_withdraw(loop, 1), 0);
  holder.run([&] {
    begin_wait(3);
    return guarded_notify(&monitor);
  });
  EXPECT_EQ(holder.run([&] { return next_and_exit().first; }), 3);
}

class Wait : public EachWay {
 protected:
  Actor other;
};
RUN_EACH_WAY(Wait);

TEST_P(Wait, ReleasesAndRestoresTheDepthInEveryState) {
  for (const mw_state_t state : kHeldStates) {
    enter_as(state, monitor);
    mw_enter(&monitor);
    begin_wait(1);
    EXPECT_FALSE(mw_holds(&monitor));
    other.run(enter_and_exit, monitor);
    EXPECT_EQ(loop.poll(), std::nullopt) << "a spurious completion";
    other.run(guarded_notify, monitor);
    EXPECT_EQ(loop.next(), Done(1, 0));
    EXPECT_EQ(unwind(&monitor), 3);
    EXPECT_EQ(mw_destroy(&monitor), 0);
  }
}

TEST_P(Wait, ATimeOutEntersAgainBeforeItCompletes) {
  mw_enter(&monitor);
  const timespec long_ago{};
  ASSERT_EQ(mw_uring_wait_until(loop, &monitor, CLOCK_MONOTONIC, &long_ago, 1), EINPROGRESS);
  other.run(mw_enter, monitor);
  EXPECT_EQ(loop.poll(), std::nullopt);
  other.run(mw_notify, monitor);
  other.run(mw_exit, monitor);
  EXPECT_EQ(next_and_exit(), Done(1, ETIMEDOUT));
}

TEST_P(Wait, ANotifyAfterACancelGoesToTheNextWaiter) {
  begin_wait(1);
  ASSERT_TRUE(other.start_and_park(guarded_wait, monitor));
  EXPECT_EQ(mw_uring_cancel(loop, 1), 0);
  guarded_notify(&monitor);
  EXPECT_EQ(other.finish(), 0);
  EXPECT_EQ(next_and_exit(), Done(1, ECANCELED));
}

TEST_P(Wait, ACancelAfterANotifyIsTooLate) {
  begin_wait(1);
  other.run(guarded_notify, monitor);
  EXPECT_EQ(mw_uring_cancel(loop, 1), EALREADY);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(Wait, WithdrawingPassesOnANotificationAndNothingElse) {
  begin_wait(1);
  begin_wait(2);
  begin_wait(3);
  EXPECT_EQ(mw_uring_withdraw(loop, 1), 0);
  EXPECT_EQ(loop.poll(), std::nullopt);
  ASSERT_TRUE(other.start_and_park(guarded_wait, monitor));
  guarded_notify(&monitor);
  EXPECT_EQ(mw_uring_withdraw(loop, 2), 0);
  EXPECT_EQ(mw_uring_withdraw(loop, 3), 0);
  EXPECT_EQ(other.finish(), 0);
  EXPECT_EQ(loop.poll(), std::nullopt);
}

// The second gives up its waiter to stand in line, and gets another when the first has entered.
TEST_P(Wait, OneThatStoodInLineIsWokenInItsTurn) {
  begin_wait(1);
  begin_wait(2);
  guarded_notify(&monitor);
  guarded_notify(&monitor);
  other.run(mw_enter, monitor);
  EXPECT_EQ(loop.poll(), std::nullopt);
  other.run(mw_exit, monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
  ASSERT_EQ(loop.poll(), Done(2, 0));
  mw_exit(&monitor);
}

TEST_P(Wait, SharesTheWaitSetWithThreadsInOrder) {
  ASSERT_TRUE(other.start_and_park(guarded_wait, monitor));
  begin_wait(1);
  guarded_notify(&monitor);
  EXPECT_EQ(other.finish(), 0);
  EXPECT_EQ(loop.poll(), std::nullopt);
  guarded_notify(&monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(Wait, IgnoresAnInterrupt) {
  begin_wait(1);
  mw_interrupt(mw_self());
  other.run(guarded_notify, monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
  EXPECT_TRUE(mw_interrupted());
}

TEST_P(Wait, DestroyingALoopWithdrawsItsRequests) {
  {
    const EventLoop doomed(GetParam());
    mw_enter(&monitor);
    ASSERT_EQ(mw_uring_wait(doomed, &monitor, 1), EINPROGRESS);
    begin_wait(2);
    mw_enter(&monitor);
    mw_notify(&monitor);
    ASSERT_EQ(mw_uring_enter(doomed, &monitor, 3), EINPROGRESS);
    mw_exit(&monitor);
  }
  EXPECT_EQ(next_and_exit(), Done(2, 0));
}

class AmongThreads : public EachWay {};
RUN_EACH_WAY(AmongThreads);

// B blocks, the request comes, and C blocks. Whichever thread is ahead of the request keeps the
// monitor, so that the loop's being woken shows whose turn it is. The loop then does nothing.
TEST_P(AmongThreads, HasItsTurnInEachQmodeAndHoldsNobodyUp) {
  const ScopedOption one_node("numa", "off");
  for (int qmode = 0; qmode <= 4; ++qmode) {
    SCOPED_TRACE(qmode);
    const ScopedOption order("qmode", std::to_string(qmode));
    EventLoop fresh(GetParam());
    Actor b;
    Actor c;
    mw_enter(&monitor);
    ASSERT_TRUE(b.start_and_park(mw_enter, monitor));
    ASSERT_EQ(mw_uring_enter(fresh, &monitor, 1), EINPROGRESS);
    ASSERT_TRUE(c.start_and_park(mw_enter, monitor));
    EXPECT_EQ(fresh.poll(), std::nullopt);
    Actor& ahead = qmode == 1 ? b : c;
    Actor& behind = qmode == 1 ? c : b;

    mw_exit(&monitor);
    ahead.finish();
    io_uring_cqe* cqe = nullptr;
    io_uring_get_events(fresh.ring.get());
    EXPECT_EQ(io_uring_peek_cqe(fresh.ring.get(), &cqe), -EAGAIN) << "woken out of turn";
    ahead.run(mw_exit, monitor);
    fresh.ring.sleep();
    behind.finish();
    EXPECT_EQ(fresh.poll(), std::nullopt);
    behind.run(mw_exit, monitor);
    EXPECT_EQ(fresh.next(), Done(1, 0));
    mw_exit(&monitor);
  }
}

// The request has been overtaken and is old, which would earn a thread a hand-off.
TEST_P(AmongThreads, ASlowLoopIsNeverHandedTheMonitor) {
  Actor thread;
  for (const Actor::Call release : {mw_yield, enter_and_exit}) {
    thread.run(mw_enter, monitor);
    ASSERT_EQ(enter(1), EINPROGRESS);
    thread.run(mw_exit, monitor);
    thread.run(mw_enter, monitor);
    EXPECT_EQ(loop.poll(), std::nullopt);
    std::this_thread::sleep_for(10ms);
    EXPECT_EQ(thread.run(release, monitor), 0);
    EXPECT_EQ(thread.run(mw_exit, monitor), 0);
    EXPECT_EQ(thread.run(enter_and_exit, monitor), 0);
    EXPECT_EQ(next_and_exit(), Done(1, 0));
  }
}

TEST_P(AmongThreads, OneExitWakesEveryLoop) {
  EventLoop second(GetParam());
  Actor holder;
  holder.run(mw_enter, monitor);
  ASSERT_EQ(enter(1), EINPROGRESS);
  ASSERT_EQ(mw_uring_enter(second, &monitor, 2), EINPROGRESS);
  EXPECT_EQ(loop.poll(), std::nullopt);
  EXPECT_EQ(second.poll(), std::nullopt);
  holder.run(mw_exit, monitor);
  loop.ring.sleep();
  second.ring.sleep();
  EXPECT_EQ(next_and_exit(), Done(1, 0));
  EXPECT_EQ(second.next(), Done(2, 0));
  mw_exit(&monitor);
}

long times_asleep() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

// A slow loop's request has been overtaken and is old. The test's thread holds the monitor.
class Starving : public EachWay {
 protected:
  void SetUp() override {
    ASSERT_EQ(enter(1), 0);
    ASSERT_EQ(its_thread.run([&] { return mw_uring_enter(slow, &monitor, 2); }), EINPROGRESS);
    mw_exit(&monitor);
    ASSERT_EQ(enter(3), 0);
    EXPECT_FALSE(its_thread.run([&] { return slow.poll().has_value(); }));
    std::this_thread::sleep_for(10ms);
  }

  void TearDown() override {
    EXPECT_EQ(its_thread.run([&] { return next_is_entered(slow) ? mw_exit(&monitor) : -1; }), 0);
    EachWay::TearDown();
  }

  static bool next_is_entered(EventLoop& events) { return events.next().second == 0; }

  EventLoop slow{GetParam()};
  Actor its_thread;
};
RUN_EACH_WAY(Starving);

TEST_P(Starving, AnotherLoopDoesNotSleepForIt) {
  const long before = times_asleep();
  EXPECT_EQ(mw_uring_wait(loop, &monitor, 4), EINPROGRESS);
  EXPECT_EQ(times_asleep(), before);
  EXPECT_EQ(mw_uring_cancel(loop, 4), 0);
  EXPECT_EQ(next_and_exit(), Done(4, ECANCELED));
}

TEST_P(Starving, AnotherLoopLeavesItAMillisecond) {
  const auto start = read_clock(CLOCK_MONOTONIC);
  mw_exit(&monitor);
  EXPECT_TRUE(enter(4) == 0 || next_is_entered(loop));
  EXPECT_GE(read_clock(CLOCK_MONOTONIC) - start, 900us);  // The runtime has a clock of its own.
  mw_exit(&monitor);
}

TEST_P(Starving, AThreadLeavesItAMillisecondButDoesNotSleepInItsExit) {
  const auto start = read_clock(CLOCK_MONOTONIC);
  const long before = times_asleep();
  mw_exit(&monitor);
  EXPECT_EQ(times_asleep(), before);
  mw_enter(&monitor);
  EXPECT_GE(read_clock(CLOCK_MONOTONIC) - start, 900us);
  mw_exit(&monitor);
}

TEST_P(Starving, ATryDoesNotLeaveItAnything) {
  mw_exit(&monitor);
  EXPECT_EQ(mw_try_enter(&monitor), 0);
  mw_exit(&monitor);
}

}  // namespace
}  // namespace mw::test
