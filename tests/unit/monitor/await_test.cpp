// Conditions, await and stop tokens.
#include <sys/wait.h>

#include <array>
#include <markword/markword.hpp>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

bool is_set(void* flag) { return *static_cast<bool*>(flag); }

class Waiting : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(monitor.state(), markword::State::unlocked);
    EXPECT_EQ(mw_cond_destroy(condition.native_handle()), 0);
  }

  // A command that makes `call` at depth 3, and checks that it ends at that depth.
  Actor::Command nested(const Actor::Command& call) {
    return [this, call] {
      EXPECT_EQ(mw_enter(handle) | mw_enter(handle) | mw_enter(handle), 0);
      const int result = call();
      EXPECT_EQ(unwind(handle), 3);
      return result;
    };
  }

  Actor::Command cond_wait() {
    return nested([this] { return mw_cond_wait(condition.native_handle(), handle); });
  }

  Actor::Command awaiting(const std::function<bool()>& predicate) {
    return nested([this, predicate] {
      monitor.await(predicate);
      return 0;
    });
  }

  void change(const std::function<void()>& how) {
    const std::scoped_lock lock(monitor);
    how();
  }

  markword::Monitor monitor;
  mw_monitor_t* handle = monitor.native_handle();
  markword::Condition condition;
  bool ready = false;
  Actor first;
  Actor second;
};

class EachState : public InEachState {};
RUN_IN_EACH_STATE(EachState);

TEST_P(EachState, WaitsReleaseAndRestoreANestedHold) {
  mw_cond_t cond = MW_COND_INIT;
  bool ready = false;
  Actor waiter;
  for (const bool awaits : {false, true}) {
    ASSERT_EQ(mw_destroy(&monitor), 0);
    enter_by(waiter);
    ASSERT_TRUE(waiter.start_and_park([&] {
      mw_enter(&monitor);
      const int error = awaits ? mw_await(&monitor, is_set, &ready) : mw_cond_wait(&cond, &monitor);
      return error != 0 ? -error : unwind(&monitor);
    }));
    ASSERT_EQ(mw_try_enter(&monitor), 0);
    ready = awaits;
    mw_cond_notify(&cond);
    mw_exit(&monitor);
    EXPECT_EQ(waiter.finish(), 2);
  }
}

TEST_F(Waiting, MisuseIsRefused) {
  mw_cond_t* cond = condition.native_handle();
  const timespec bad{0, -1};
  const timespec good{};
  ready = true;
  EXPECT_EQ(mw_cond_wait(cond, handle), EPERM);
  EXPECT_EQ(mw_await(handle, is_set, &ready), EPERM);
  EXPECT_THROW(condition.wait(monitor, [] { return true; }), markword::IllegalMonitorState);
  std::unique_lock unowned(monitor, std::defer_lock);
  const std::scoped_lock lock(monitor);
  EXPECT_THROW(condition.wait(unowned), markword::IllegalMonitorState);
  EXPECT_EQ(mw_await(handle, nullptr, nullptr), EINVAL);
  EXPECT_EQ(mw_await_until(handle, is_set, &ready, CLOCK_MONOTONIC, &bad), EINVAL);
  EXPECT_EQ(mw_cond_wait_until(cond, handle, CLOCK_MONOTONIC, nullptr), EINVAL);
  EXPECT_EQ(mw_cond_wait_until(cond, handle, CLOCK_BOOTTIME, &good), EINVAL);
}

TEST_F(Waiting, AConditionWakesItsOwnWaitersInOrder) {
  markword::Condition another;
  ASSERT_TRUE(first.start_and_park(cond_wait()));
  ASSERT_TRUE(second.start_and_park(cond_wait()));
  change([&] { monitor.notify_all(); });
  another.notify_all();
  condition.notify_one();
  EXPECT_EQ(first.finish(), 0);
  EXPECT_EQ(mw_cond_destroy(condition.native_handle()), EBUSY);
  condition.notify_all();
  EXPECT_EQ(second.finish(), 0);
}

TEST_F(Waiting, DeadlinesPass) {
  const auto never = [] { return false; };
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(monitor);
  EXPECT_EQ(condition.wait_for(lock, 1ms), std::cv_status::timeout);
  EXPECT_FALSE(condition.wait_until(monitor, std::chrono::system_clock::now() + 1ms, never));
  EXPECT_FALSE(monitor.await_for(1ms, never));
  EXPECT_FALSE(monitor.await_until(std::chrono::file_clock::now() + 1ms, never));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 4ms);
  EXPECT_TRUE(monitor.await_for(-1h, [] { return true; }));
}

struct PausedClock {
  using duration = std::chrono::nanoseconds;
  using time_point = std::chrono::time_point<PausedClock>;
  static time_point now() { return {}; }
};

// The notification comes when the kernel's time-out has passed, and the caller's has not.
TEST_F(Waiting, AWaitOnAnotherClockMissesNoChange) {
  const auto deadline = PausedClock::now() + 1ms;
  const auto done = [this] { return ready; };
  const std::function<bool()> waits[] = {
      [&] { return monitor.wait_until(deadline, done); },
      [&] { return monitor.await_until(deadline, done); },
      [&] { return condition.wait_until(monitor, deadline, done); },
      [&] { return condition.wait_until(monitor, deadline) == std::cv_status::no_timeout; },
  };
  for (const auto& wait : waits) {
    std::unique_lock lock(monitor);
    ready = false;
    const std::jthread notifier([&] {
      change([&] {
        std::this_thread::sleep_for(10ms);
        ready = true;
        monitor.notify_one();
        condition.notify_one();
      });
    });
    EXPECT_TRUE(wait());
    lock.unlock();
  }
}

TEST_F(Waiting, AnInterruptEndsEitherWait) {
  for (const Actor::Command& wait :
       {cond_wait(), nested([&] { return mw_await(handle, is_set, &ready); })}) {
    ASSERT_TRUE(first.start_and_park(wait));
    mw_interrupt(first.id());
    EXPECT_EQ(first.finish(), EINTR);
    mw_interrupt(first.id());
    EXPECT_EQ(first.run(wait), EINTR);
    EXPECT_FALSE(take_interrupt(first));
  }
}

TEST_F(Waiting, AConditionIsNoCancellationPoint) {
  std::thread([&] {
    pthread_cancel(pthread_self());
    const std::scoped_lock lock(monitor);
    condition.wait_for(monitor, 1ms);
    ready = true;
  }).join();
  EXPECT_TRUE(ready);
}

TEST_F(Waiting, EveryReleaseWakesAnAwaiter) {
  bool answered = false;
  const std::function<void()> releases[] = {
      [&] { monitor.wait(); },
      [&] { condition.wait(monitor); },
      [&] { monitor.await([&] { return answered; }); },
      [&] { await("a yield to let it in", [&] { return monitor.yield(), answered; }); },
  };
  for (const auto& release : releases) {
    ready = answered = false;
    ASSERT_TRUE(first.start_and_park(nested([&] {
      monitor.await([&] { return ready; });
      answered = true;
      monitor.notify_one();
      condition.notify_one();
      return 0;
    })));
    change([&] {
      ready = true;
      release();
    });
    first.finish();
  }
}

TEST_F(Waiting, AnAwaiterTakesNoNotifyAndKeepsTheMonitorBusy) {
  ASSERT_TRUE(first.start_and_park(awaiting([&] { return ready; })));
  ASSERT_TRUE(second.start_and_park(guarded_wait, *handle));
  guarded_notify(handle);
  EXPECT_EQ(second.finish(), 0);
  EXPECT_EQ(mw_destroy(handle), EBUSY);
  change([&] { ready = true; });
  first.finish();
}

TEST_F(Waiting, OneItemWakesOneAwaiter) {
  std::array<Actor, 6> takers;
  int items = 0;
  for (Actor& taker : takers) {
    ASSERT_TRUE(taker.start_and_park(nested([&] {
      monitor.await([&] { return items > 0; });
      return --items;
    })));
  }
  const Tally parks("parks");
  change([] {});
  change([&] { items = 1; });
  EXPECT_EQ(takers[0].finish(), 0);
  for (const Actor& taker : takers) {
    await_asleep(taker.tid());
  }
  EXPECT_LE(parks.count(), 1);  // The one may have had to park for the monitor.
  change([&] { items = takers.size() - 1; });
}

TEST_F(Waiting, AwaitersThatAreWokenInVainFallAsleep) {
  int tests = 0;
  const auto true_for_others = [&](const Actor& own) {
    return awaiting([&, id = own.id()] { return ++tests, ready || mw_self() != id; });
  };
  ASSERT_TRUE(first.start_and_park(true_for_others(first)));
  ASSERT_TRUE(second.start_and_park(true_for_others(second)));
  change([] {});
  std::this_thread::sleep_for(20ms);
  change([&] {
    EXPECT_LT(tests, 20);
    ready = true;
  });
  EXPECT_EQ(first.finish() | second.finish(), 0);
}

TEST_F(Waiting, APredicateThrowsInItsOwnThread) {
  ASSERT_TRUE(first.start_and_park(nested([&] {
    EXPECT_THROW(monitor.await([&] { return std::exchange(ready, false) ? throw 1 : false; }), int);
    return 0;
  })));
  EXPECT_NO_THROW(change([&] { ready = true; }));
  first.finish();
}

TEST_F(Waiting, APredicateMayLockButNotWait) {
  ASSERT_TRUE(first.start_and_park(awaiting([&] {
    const std::scoped_lock again(monitor);
    EXPECT_EQ(mw_wait(handle), EDEADLK);
    EXPECT_EQ(mw_yield(handle), EDEADLK);
    errno = EDOM;
    return ready;
  })));
  errno = 0;
  change([&] { ready = true; });
  EXPECT_EQ(errno, 0);
  first.finish();
}

TEST_F(Waiting, AForkedChildHasNoneOfItsParentsWaiters) {
  const pid_t parent = getpid();
  ASSERT_TRUE(
      first.start_and_park(awaiting([&] { return getpid() != parent ? _exit(1), true : ready; })));
  ASSERT_TRUE(second.start_and_park(cond_wait()));
  if (fork() == 0) {
    change([&] { monitor.await_for(0s, [] { return false; }); });
    _exit(mw_cond_destroy(condition.native_handle()) | mw_destroy(handle));
  }
  int status = -1;
  ::wait(&status);
  EXPECT_EQ(status, 0);
  change([&] { ready = true; });
  condition.notify_one();
  EXPECT_EQ(first.finish() | second.finish(), 0);
}

class Stopping : public Waiting {
 protected:
  using Wait = std::function<bool(const std::stop_token&)>;

  std::array<Wait, 6> waits() {
    const auto done = [this] { return ready; };
    return {
        [this, done](auto stop) { return monitor.wait(stop, done); },
        [this, done](auto stop) { return monitor.wait_for(stop, 1h, done); },
        [this, done](auto stop) { return condition.wait(monitor, stop, done); },
        [this, done](auto stop) { return condition.wait_for(monitor, stop, 1h, done); },
        [this, done](auto stop) { return monitor.await(stop, done); },
        [this, done](auto stop) { return monitor.await_for(stop, 1h, done); },
    };
  }
};

TEST_F(Stopping, AJthreadEndsAtItsDestruction) {
  for (const Wait& wait : waits()) {
    for (int delay = 0; delay < 20; ++delay) {
      const std::jthread thread([&](const std::stop_token& stop) {
        const std::scoped_lock lock(monitor);
        EXPECT_FALSE(wait(stop));
      });
      spin_until(read_clock(CLOCK_MONOTONIC) + delay * 5us);
    }
  }
}

TEST_F(Stopping, ARequestDoesNotBlockAndTheResultIsThePredicates) {
  for (const Wait& wait : waits()) {
    const std::stop_source source;
    ready = false;
    ASSERT_TRUE(first.start_and_park(nested([&] { return wait(source.get_token()) ? 1 : 0; })));
    change([&] {
      EXPECT_TRUE(second.run([&] { return source.request_stop() ? 1 : 0; }));
      ready = true;
    });
    EXPECT_EQ(first.finish(), 1);
  }
}

TEST_F(Stopping, ARequestLeavesLaterWaitsAndInterruptsAlone) {
  const std::stop_source source;
  source.request_stop();
  const std::scoped_lock lock(monitor);
  for (const Wait& wait : waits()) {
    mw_interrupt(mw_self());
    EXPECT_FALSE(wait(source.get_token()));
    EXPECT_THROW(wait({}), markword::Interrupted);
    EXPECT_EQ(wait_expired(handle), ETIMEDOUT);
  }
}

}  // namespace
}  // namespace mw::test
