// Entering, leaving and yielding.
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <vector>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

static_assert(sizeof(mw_monitor_t) == 8);
static_assert(MW_MAX_DEPTH > 1'000'000);

using Fresh = WithMonitor;
using Entry = InEachState;
RUN_IN_EACH_STATE(Entry);

TEST_F(Fresh, IsZeroBytesAndUnlocked) {
  EXPECT_EQ(word_of(monitor), 0);
  EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
  EXPECT_FALSE(mw_holds(&monitor));
  EXPECT_EQ(mw_exit(&monitor), EPERM);
}

TEST_F(Fresh, TimedEnterThatNeedNotWaitIgnoresTheTime) {
  const timespec nonsense{0, -1};
  EXPECT_EQ(enter_expired(&monitor), 0);
  EXPECT_EQ(mw_enter_until(&monitor, CLOCK_REALTIME, &nonsense), 0);
  EXPECT_EQ(unwind(&monitor), 2);
}

TEST_F(Fresh, TimedEnterNeedsADeadlineOnAKnownClock) {
  const timespec deadline = deadline_in(1h);
  EXPECT_EQ(mw_enter_until(&monitor, CLOCK_PROCESS_CPUTIME_ID, &deadline), EINVAL);
  EXPECT_EQ(mw_enter_until(&monitor, CLOCK_MONOTONIC, nullptr), EINVAL);
}

TEST_P(Entry, EveryKindOfEnterNests) {
  enter();
  EXPECT_EQ(mw_enter(&monitor), 0);
  EXPECT_EQ(mw_try_enter(&monitor), 0);
  EXPECT_EQ(enter_expired(&monitor), 0);
  EXPECT_EQ(mw_state(&monitor), GetParam());
  EXPECT_EQ(unwind(&monitor), 4);
}

// Parentheses around a name keep the header from inlining it.
TEST_P(Entry, ExportedCallsMixWithInlinedOnes) {
  enter();
  EXPECT_EQ((mw_enter)(&monitor), 0);
  EXPECT_EQ(mw_exit(&monitor), 0);
  EXPECT_EQ((mw_exit)(&monitor), 0);
  EXPECT_EQ((mw_try_enter)(&monitor), 0);
  EXPECT_EQ(unwind(&monitor), 1);
}

TEST_P(Entry, IsReleasedOnlyByTheLastExit) {
  Actor other;
  enter();
  mw_enter(&monitor);
  EXPECT_EQ(other.run(mw_try_enter, monitor), EBUSY);
  EXPECT_EQ(mw_exit(&monitor), 0);
  EXPECT_TRUE(other.start_and_park(enter_and_exit, monitor));
  EXPECT_TRUE(mw_holds(&monitor));
  EXPECT_EQ(mw_exit(&monitor), 0);
  EXPECT_EQ(other.finish(), 0);
}

TEST_P(Entry, BlocksThroughAnInterrupt) {
  Actor other;
  enter();
  EXPECT_TRUE(other.start_and_park(mw_enter, monitor));
  EXPECT_EQ(mw_interrupt(other.id()), 0);
  await_asleep(other.tid());
  EXPECT_FALSE(other.is_done());
  mw_exit(&monitor);
  EXPECT_EQ(other.finish(), 0);
  EXPECT_TRUE(take_interrupt(other));
  EXPECT_EQ(other.run(unwind, monitor), 1);
}

TEST_P(Entry, TimesOutOnEitherClockAndNeverEarly) {
  Actor owner;
  enter_by(owner);
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    const auto start = read_clock(clock);
    const timespec deadline = deadline_in(3ms, clock);
    EXPECT_EQ(mw_enter_until(&monitor, clock, &deadline), ETIMEDOUT);
    EXPECT_GE(read_clock(clock) - start, 3ms);
  }
  const timespec before_the_epoch{-1, 0};
  const timespec nonsense{0, 1'000'000'000};
  EXPECT_EQ(mw_enter_until(&monitor, CLOCK_REALTIME, &before_the_epoch), ETIMEDOUT);
  EXPECT_EQ(mw_enter_until(&monitor, CLOCK_REALTIME, &nonsense), EINVAL);
  EXPECT_EQ(owner.run(unwind, monitor), 1);
}

TEST_P(Entry, TimedEnterSucceedsOnRelease) {
  Actor other;
  enter();
  const timespec never{INT64_MAX, 999'999'999};
  EXPECT_TRUE(
      other.start_and_park([&] { return mw_enter_until(&monitor, CLOCK_REALTIME, &never); }));
  mw_exit(&monitor);
  EXPECT_EQ(other.finish(), 0);
  EXPECT_EQ(other.run(unwind, monitor), 1);
}

TEST_P(Entry, ANonOwnerIsRefusedAndChangesNothing) {
  Actor owner;
  enter_by(owner);
  const uint64_t before = word_of(monitor);
  for (const auto call : {mw_exit, mw_yield, mw_wait, wait_expired, mw_notify, mw_notify_all}) {
    EXPECT_EQ(call(&monitor), EPERM);
  }
  EXPECT_EQ(word_of(monitor), before);
  EXPECT_EQ(owner.run(unwind, monitor), 1);
}

TEST_P(Entry, AFormerOwnerIsRefused) {
  enter();
  mw_exit(&monitor);
  for (const auto call : {mw_exit, mw_yield, mw_wait, wait_expired, mw_notify, mw_notify_all}) {
    EXPECT_EQ(call(&monitor), EPERM);
  }
}

TEST_P(Entry, LookingChangesNothing) {
  Actor owner;
  enter_by(owner);
  const uint64_t before = word_of(monitor);
  EXPECT_FALSE(mw_holds(&monitor));
  EXPECT_TRUE(owner.run([&] { return mw_holds(&monitor); }));
  EXPECT_EQ(mw_state(&monitor), GetParam());
  EXPECT_EQ(mw_age(&monitor), 0);
  EXPECT_EQ(word_of(monitor), before);
  owner.run(mw_exit, monitor);
}

TEST_P(Entry, YieldWithNobodyWaitingDoesNothing) {
  enter();
  const uint64_t before = word_of(monitor);
  EXPECT_EQ(mw_yield(&monitor), 0);
  EXPECT_EQ(word_of(monitor), before);
  EXPECT_EQ(unwind(&monitor), 1);
}

TEST_P(Entry, YieldLetsABlockedThreadThroughAtAnyDepth) {
  Actor other;
  bool passed = false;
  enter();
  mw_enter(&monitor);
  EXPECT_TRUE(other.start_and_park([&] {
    MW_GUARD(&monitor);
    passed = true;
    return 0;
  }));
  EXPECT_EQ(mw_yield(&monitor), 0);
  EXPECT_TRUE(passed);
  EXPECT_EQ(unwind(&monitor), 2);
}

TEST_P(Entry, ExcludesUnderContention) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 20'000;
  int count = 0;
  enter();
  {
    std::array<Actor, kThreads> actors;
    for (Actor& actor : actors) {
      actor.start([&] {
        for (int i = 0; i < kRounds; ++i) {
          MW_GUARD(&monitor);
          ++count;
        }
        return 0;
      });
    }
    mw_exit(&monitor);
  }
  EXPECT_EQ(count, kThreads * kRounds);
}

TEST_F(Fresh, AThreadThatKeepsBeingOvertakenIsHandedTheMonitor) {
  const ScopedOption spin("spin", "off");
  const Tally handoffs("handoffs");
  Actor other;
  mw_enter(&monitor);
  await("a hand-off", [&] {
    if (other.is_done()) {
      other.start_and_park(enter_and_exit, monitor);
    }
    await_asleep(other.tid());
    mw_exit(&monitor);
    mw_enter(&monitor);
    return handoffs.count() > 0;
  });
  mw_exit(&monitor);
  EXPECT_EQ(other.finish(), 0);
}

TEST_P(Entry, ErrnoIsLeftAlone) {
  Actor owner;
  enter_by(owner);
  const timespec soon = deadline_in(1ms);
  errno = EDOM;
  mw_try_enter(&monitor);
  mw_enter_until(&monitor, CLOCK_MONOTONIC, &soon);
  mw_exit(&monitor);
  mw_hash(&monitor);
  mw_destroy(&monitor);
  mw_interrupt(0);
  mw_set_option("bias", "maybe");
  EXPECT_EQ(errno, EDOM);
  owner.run(mw_exit, monitor);
}

TEST_P(Entry, NoCallIsACancellationPoint) {
  Actor other;
  enter();
  EXPECT_TRUE(other.start_and_park([&] {
    pthread_cancel(pthread_self());
    mw_enter(&monitor);
    const timespec soon = deadline_in(1ms);
    const int result = mw_wait_until(&monitor, CLOCK_MONOTONIC, &soon);
    mw_exit(&monitor);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    return result;
  }));
  mw_exit(&monitor);
  EXPECT_EQ(other.finish(), ETIMEDOUT);
}

TEST_P(Entry, OwnershipBelongsToTheThreadAndNotTheFiber) {
  static mw_monitor_t* target;
  static int result;
  target = &monitor;
  result = -1;
  std::vector<char> stack(size_t{256} * 1024);
  ucontext_t home{};
  ucontext_t fiber{};
  getcontext(&fiber);
  fiber.uc_stack = {stack.data(), 0, stack.size()};
  fiber.uc_link = &home;
  makecontext(
      &fiber, [] { result = mw_exit(target); }, 0);
  enter();
  swapcontext(&home, &fiber);
  EXPECT_EQ(result, 0);
}

// An atomic read-modify-write faults on a read-only page even when it changes nothing.
TEST(Elimination, ReentryAndBiasedEntryNeverWriteTheMonitor) {
  for (const mw_state_t state : kHeldStates) {
    constexpr size_t kSize = sizeof(mw_monitor_t);
    auto* monitor = static_cast<mw_monitor_t*>(
        mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    enter_as(state, *monitor);
    ASSERT_EQ(mprotect(monitor, kSize, PROT_READ), 0);
    EXPECT_EQ(enter_and_exit(monitor), 0);
    if (state == MW_BIASED) {
      EXPECT_EQ(mw_exit(monitor), 0);
      EXPECT_EQ(mw_enter(monitor), 0);
    }
    mprotect(monitor, kSize, PROT_READ | PROT_WRITE);
    EXPECT_EQ(unwind(monitor), 1);
    munmap(monitor, kSize);
  }
}

}  // namespace
}  // namespace mw::test
