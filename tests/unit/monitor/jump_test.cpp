// A signal handler takes a thread out of a blocked call, by a jump or by ending the thread.
#include <pthread.h>

#include <csetjmp>
#include <csignal>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

// Its thread makes one call that blocks, and never returns from it.
class Leaver {
 public:
  Leaver(bool exits, std::function<int()> call) : call_(std::move(call)) {
    signal(SIGUSR1, exits ? end_thread : jump_out);
    const Tally parks("parks");
    pthread_create(&thread_, nullptr, run, this);
    await("a thread to park", [&] { return parks.count() > 0; });
    await_asleep(tid_);
  }

  void leave() const {
    pthread_kill(thread_, SIGUSR1);
    pthread_join(thread_, nullptr);
  }

 private:
  static void end_thread(int /*signal*/) { pthread_exit(nullptr); }
  static void jump_out(int /*signal*/) { siglongjmp(outside_, 1); }

  static void* run(void* leaver) {
    static_cast<Leaver*>(leaver)->tid_ = gettid();
    if (sigsetjmp(outside_, 1) == 0) {
      const int result = static_cast<Leaver*>(leaver)->call_();
      ADD_FAILURE() << "the call returned " << result;
    }
    return nullptr;
  }

  static inline sigjmp_buf outside_;
  std::function<int()> call_;
  std::atomic<pid_t> tid_ = 0;
  pthread_t thread_{};
};

// The parameter says whether the handler ends the thread.
class Leaving : public WithMonitor, public testing::WithParamInterface<bool> {
 protected:
  Leaver start_waiting() {
    return {GetParam(), [this] { return mw_enter(&monitor) | mw_wait(&monitor); }};
  }

  // Nothing is left to keep the monitor inflated, or from being biased.
  void TearDown() override {
    EXPECT_EQ(mw_state(&monitor), MW_UNLOCKED);
    WithMonitor::TearDown();
    EXPECT_NO_THROW(bias_to_caller(monitor));
  }

  Actor other;
};
INSTANTIATE_TEST_SUITE_P(, Leaving, testing::Bool(),
                         [](const auto& test) { return test.param ? "by_exit" : "by_jump"; });

TEST_P(Leaving, AnEntryGivesUpItsPlace) {
  const timespec deadline = deadline_in(1h);
  for (const bool timed : {false, true}) {
    ASSERT_EQ(mw_destroy(&monitor), 0);
    enter_as(MW_BIASED, monitor);
    const Leaver leaver(GetParam(), [&] {
      return timed ? mw_enter_until(&monitor, CLOCK_MONOTONIC, &deadline) : mw_enter(&monitor);
    });
    EXPECT_TRUE(other.start_and_park(enter_and_exit, monitor));
    leaver.leave();
    mw_exit(&monitor);
    EXPECT_EQ(other.finish(), 0);
  }
}

TEST_P(Leaving, AWaitLeavesTheWaitSet) { start_waiting().leave(); }

TEST_P(Leaving, AWaitPassesItsNotificationOn) {
  const Leaver leaver = start_waiting();
  EXPECT_TRUE(other.start_and_park(guarded_wait, monitor));
  mw_enter(&monitor);
  mw_notify(&monitor);
  leaver.leave();
  mw_exit(&monitor);
  EXPECT_EQ(other.finish(), 0);
}

TEST_P(Leaving, AnInterruptedWaitGivesUpEnteringAgain) {
  std::atomic<mw_thread_t> waiter = 0;
  std::atomic<pid_t> tid = 0;
  const Leaver leaver(GetParam(), [&] {
    waiter = mw_self();
    tid = gettid();
    return mw_enter(&monitor) | mw_wait(&monitor);
  });
  mw_enter(&monitor);
  const Tally parks("parks");
  mw_interrupt(waiter);
  await("it to park again", [&] { return parks.count() > 0; });
  await_asleep(tid);
  leaver.leave();
  mw_exit(&monitor);
}

TEST_P(Leaving, AConditionWaitPassesItsNotificationOn) {
  mw_cond_t cond = MW_COND_INIT;
  const auto wait = [&] { return mw_enter(&monitor) | mw_cond_wait(&cond, &monitor); };
  Leaver(GetParam(), wait).leave();
  const Leaver leaver(GetParam(), wait);
  EXPECT_TRUE(other.start_and_park([&] { return wait() != 0 ? -1 : mw_exit(&monitor); }));
  mw_enter(&monitor);
  const Tally parks("parks");
  mw_cond_notify(&cond);
  await("it to park again", [&] { return parks.count() > 0; });
  leaver.leave();
  mw_exit(&monitor);
  EXPECT_EQ(other.finish(), 0);
  EXPECT_EQ(mw_cond_destroy(&cond), 0);
}

TEST_P(Leaving, AnAwaitTakesItsPredicateAlong) {
  int tests = 0;
  const auto never = [](void* count) { return ++*static_cast<int*>(count) < 0; };
  Leaver(GetParam(), [&] {
    return mw_enter(&monitor) | mw_await(&monitor, never, &tests);
  }).leave();
  enter_and_exit(&monitor);
  EXPECT_EQ(tests, 1);
}

}  // namespace
}  // namespace mw::test
