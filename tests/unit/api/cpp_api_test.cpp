// <markword/markword.hpp>.
#include <markword/markword.hpp>

#include <cmath>
#include <set>
#include <vector>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

using markword::Monitor;
using markword::Synchronized;
using std::chrono::hours;
using std::chrono::steady_clock;
using std::chrono::system_clock;

static_assert(std::is_nothrow_move_constructible_v<Monitor>);
[[maybe_unused]] constinit Monitor g_needs_no_constructor_at_run_time;

// Runs at half speed, so a wait that took it for the steady clock would end early.
struct SlowClock {
  using duration = std::chrono::nanoseconds;
  using time_point = std::chrono::time_point<SlowClock>;
  static time_point now() { return time_point(steady_clock::now().time_since_epoch() / 2); }
};

class Cpp : public testing::Test {
 protected:
  void TearDown() override { EXPECT_TRUE(monitor.is_idle()); }

  template <class Function>
  bool park_holding(Function function) {
    return other.start_and_park([this, function] {
      const std::scoped_lock lock(monitor);
      return static_cast<int>(function());
    });
  }

  void notify() {
    const std::scoped_lock lock(monitor);
    monitor.notify_one();
  }

  Monitor monitor;
  Actor other;
};

TEST_F(Cpp, WorksWithTheStandardGuards) {
  Monitor second;
  std::mutex third;
  const std::scoped_lock all(monitor, second, third);
  EXPECT_TRUE(monitor.is_held() && second.is_held());
  EXPECT_TRUE(std::unique_lock(monitor, std::try_to_lock));
  other.run([&] {
    EXPECT_FALSE(std::unique_lock(monitor, std::try_to_lock));
    EXPECT_FALSE(std::unique_lock(monitor, 1ms));
    EXPECT_FALSE(std::unique_lock(monitor, system_clock::now() + 1ms));
    return 0;
  });
}

TEST_F(Cpp, WorksWithConditionVariableAny) {
  std::condition_variable_any condition;
  bool ready = false;
  std::unique_lock lock(monitor);
  other.start([&] {
    const std::scoped_lock inner(monitor);
    ready = true;
    condition.notify_one();
    return 0;
  });
  condition.wait(lock, [&] { return ready; });
  EXPECT_TRUE(monitor.is_held());
  other.finish();
}

TEST_F(Cpp, AnExceptionReleasesTheGuards) {
  Synchronized<int> value;
  const auto fail = [&](int) -> int {
    const std::scoped_lock lock(monitor);
    MW_GUARD(monitor.native_handle());
    throw std::runtime_error("escapes");
  };
  EXPECT_THROW(value.with_lock(fail), std::runtime_error);
  EXPECT_TRUE(value.monitor().is_idle());
}

TEST_F(Cpp, CancellationReleasesTheGuards) {
  bool survived = false;
  std::thread([&] {
    const std::scoped_lock lock(monitor);
    pthread_cancel(pthread_self());
    pthread_testcancel();
    survived = true;
  }).join();
  EXPECT_FALSE(survived);
}

TEST_F(Cpp, MisuseThrows) {
  using markword::IllegalMonitorState;
  const auto ready = [] { return true; };
  EXPECT_THROW(monitor.unlock(), IllegalMonitorState);
  EXPECT_THROW(monitor.yield(), IllegalMonitorState);
  EXPECT_THROW(monitor.wait(), IllegalMonitorState);
  EXPECT_THROW(monitor.wait(ready), IllegalMonitorState);
  EXPECT_THROW(monitor.wait_for(1h, ready), IllegalMonitorState);
  EXPECT_THROW(monitor.notify_one(), IllegalMonitorState);
  EXPECT_THROW(monitor.notify_all(), IllegalMonitorState);
  EXPECT_THROW(monitor.set_age(16), std::system_error);
  EXPECT_EQ(IllegalMonitorState().code(), std::errc::operation_not_permitted);
}

TEST_F(Cpp, AnInterruptThrowsWithTheMonitorHeld) {
  EXPECT_TRUE(park_holding([&] {
    EXPECT_THROW(monitor.wait_for(1h, [] { return false; }), markword::Interrupted);
    return monitor.is_held() && !markword::this_thread::interrupted();
  }));
  EXPECT_TRUE(markword::interrupt(other.id()));
  EXPECT_TRUE(other.finish());
  EXPECT_TRUE(markword::interrupt(markword::this_thread::get_id()));
  EXPECT_TRUE(markword::this_thread::interrupted());
  EXPECT_EQ(markword::Interrupted().code(), std::errc::interrupted);
}

TEST_F(Cpp, AWaitGoesOnUntilItsPredicateHolds) {
  int checks = 0;
  EXPECT_TRUE(park_holding([&] {
    monitor.wait([&] { return ++checks == 3; });
    return checks;
  }));
  await("the predicate to hold", [&] {
    notify();
    return other.is_done();
  });
  EXPECT_EQ(other.finish(), 3);
}

TEST_F(Cpp, ATimedWaitAsksItsPredicateOnceMoreAtTheEnd) {
  const std::scoped_lock lock(monitor);
  int checks = 0;
  EXPECT_TRUE(monitor.wait_for(0s, [&] { return ++checks == 2; }));
  EXPECT_FALSE(monitor.wait_for(1ms, [] { return false; }));
}

TEST_F(Cpp, NoClockTimesOutEarly) {
  const std::scoped_lock lock(monitor);
  const auto try_clock = [&](auto now) {
    const auto deadline = now() + 3ms;
    EXPECT_EQ(monitor.wait_until(deadline), std::cv_status::timeout);
    EXPECT_GE(now(), deadline);
  };
  try_clock(steady_clock::now);
  try_clock(system_clock::now);
  try_clock(SlowClock::now);
}

TEST_F(Cpp, TimesInThePastTimeOutAtOnce) {
  const std::scoped_lock lock(monitor);
  EXPECT_EQ(monitor.wait_for(hours::min()), std::cv_status::timeout);
  EXPECT_EQ(monitor.wait_for(std::chrono::duration<double>(NAN)), std::cv_status::timeout);
  EXPECT_EQ(monitor.wait_until(system_clock::time_point::min()), std::cv_status::timeout);
  EXPECT_EQ(monitor.wait_until(SlowClock::time_point::min()), std::cv_status::timeout);
}

TEST_F(Cpp, TheLargestTimesMeanForever) {
  const auto expect_notified = [&](auto wait) {
    EXPECT_TRUE(park_holding([=] { return wait() == std::cv_status::no_timeout; }));
    notify();
    EXPECT_TRUE(other.finish());
  };
  expect_notified([&] { return monitor.wait_for(hours::max()); });
  expect_notified([&] { return monitor.wait_for(std::chrono::duration<float>(INFINITY)); });
  expect_notified([&] { return monitor.wait_until(steady_clock::time_point::max()); });
  expect_notified([&] { return monitor.wait_until(std::chrono::sys_days::max()); });
  expect_notified([&] { return monitor.wait_until(SlowClock::time_point::max()); });
}

TEST_F(Cpp, ShowsTheSameWordAsTheCCalls) {
  enter_as(MW_THIN, *monitor.native_handle());
  EXPECT_EQ(monitor.state(), markword::State::thin);
  monitor.set_age(7);
  EXPECT_EQ(monitor.age(), 7);
  EXPECT_EQ(monitor.hash(), mw_hash(monitor.native_handle()));
  monitor.unlock();
}

TEST_F(Cpp, TheDestructorGivesBackWhatDeflationWouldHave) {
  const ScopedOption deflate("deflate", "off");
  const Tally deflations("deflations");
  {
    Monitor local;
    enter_as(MW_INFLATED, *local.native_handle());
    local.unlock();
    EXPECT_EQ(deflations.count(), 0);
  }
  EXPECT_EQ(deflations.count(), 1);
}

TEST(ClassMonitor, IsOnePerType) {
  using markword::class_monitor;
  struct Incomplete;
  EXPECT_EQ(&class_monitor<std::string>(), &class_monitor<const std::string&>());
  EXPECT_NE(&class_monitor<std::string>(), &class_monitor<std::string*>());
  EXPECT_NE(&class_monitor<SlowClock>(), &class_monitor<Incomplete>());
  const std::scoped_lock lock(class_monitor<int>());
  EXPECT_FALSE(Actor().run([] { return class_monitor<int>().try_lock(); }));
}

TEST(ClassMonitor, RacingThreadsRegisterEachNameOnce) {
  using Monitors = std::vector<mw_monitor_t*>;
  const auto look_up = [](Monitors& found) {
    for (size_t i = 0; i < 300; ++i) {
      const std::string name = std::string(i * 30, 'x') + "name";
      found.push_back(mw_internal_class_monitor_v1(name.c_str()));
    }
    return 0;
  };
  Monitors ours;
  Monitors theirs;
  Actor other;
  other.start([&] { return look_up(theirs); });
  look_up(ours);
  other.finish();
  EXPECT_EQ(ours, theirs);
  EXPECT_EQ(std::set(ours.begin(), ours.end()).size(), ours.size());
}

}  // namespace
}  // namespace mw::test
