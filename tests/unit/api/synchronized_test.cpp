// SharedMutex and Synchronized.
#include <condition_variable>
#include <markword/markword.hpp>
#include <memory>
#include <vector>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

using markword::lock_both;
using markword::SharedMutex;
using markword::Synchronized;

static_assert(sizeof(Synchronized<uint64_t>) == 16);
static_assert(std::is_same_v<decltype(*Synchronized<int>().lock_shared()), const int&>);
static_assert(std::is_nothrow_move_constructible_v<Synchronized<std::string, SharedMutex>>);
static_assert(!std::is_copy_constructible_v<Synchronized<std::unique_ptr<int>>>);
static_assert(!std::is_move_constructible_v<Synchronized<std::atomic<int>>>);
[[maybe_unused]] constinit Synchronized<int, SharedMutex> g_is_constant_initialized;

template <class Function>
bool elsewhere(Function function) {
  return Actor().run([&] { return static_cast<bool>(function()); }) != 0;
}

TEST(SharedMutexClass, WorksWithTheStandardGuards) {
  SharedMutex mutex;
  {
    const std::shared_lock reading(mutex);
    mutex.assert_held_shared();
    EXPECT_TRUE(elsewhere([&] { return std::shared_lock(mutex, 1h); }));
    EXPECT_FALSE(elsewhere([&] { return std::unique_lock(mutex, 1ms); }));
  }
  const std::scoped_lock writing(mutex);
  mutex.assert_held();
  EXPECT_FALSE(elsewhere([&] { return std::shared_lock(mutex, std::try_to_lock); }));
  EXPECT_FALSE(
      elsewhere([&] { return mutex.try_lock_shared_until(std::chrono::system_clock::now()); }));
}

TEST(SharedMutexClass, ReportsMisuse) {
  SharedMutex mutex;
  EXPECT_THROW(mutex.unlock(), markword::IllegalMonitorState);
  EXPECT_THROW(mutex.unlock_shared(), markword::IllegalMonitorState);
  EXPECT_DEATH(mutex.assert_held_shared(), "assertion failed");
  EXPECT_DEATH(markword::Monitor().assert_held(), "does not hold the monitor");
  const std::shared_lock reading(mutex);
  EXPECT_THROW(mutex.lock(), std::system_error);
  EXPECT_THROW((void)mutex.try_lock_for(1h), std::system_error);
  EXPECT_DEATH((void)SharedMutex(std::move(mutex)), "moved while it was in use");
}

TEST(SynchronizedValue, IsLockedForExactlyEachAccess) {
  struct Probe {
    [[nodiscard]] static bool sees_held(const markword::Monitor& it) { return it.is_held(); }
  };
  const Synchronized<Probe> probe;
  const markword::Monitor& monitor = probe.monitor();
  EXPECT_TRUE(probe->sees_held(monitor));
  EXPECT_TRUE(probe.with_lock([&](const Probe&) { return monitor.is_held(); }));
  EXPECT_FALSE(monitor.is_held());
  const auto locked = probe.lock();
  monitor.assert_held();
}

TEST(SynchronizedValue, HoldsAnyKindOfValue) {
  EXPECT_EQ(*Synchronized<int>().lock(), 0);
  EXPECT_EQ(**Synchronized(std::make_unique<int>(4)).lock(), 4);
  EXPECT_EQ(*Synchronized<std::string>(std::in_place, 3, 'a').lock(), "aaa");
  EXPECT_EQ(Synchronized<std::atomic<int>>(std::in_place, 5)->load(), 5);
}

TEST(SynchronizedValue, IsWaitedForThroughItsGuard) {
  Synchronized<int> value;
  EXPECT_FALSE(value.lock().wait_for(1ms, [] { return false; }));
  Actor waiter;
  ASSERT_TRUE(waiter.start_and_park([&] {
    const auto seen = value.lock_shared();
    seen.wait([&] { return *seen != 0; });
    return *seen;
  }));
  auto locked = value.lock();
  *locked = 7;
  locked.notify_one();
  locked.unlock();
  EXPECT_EQ(waiter.finish(), 7);
  EXPECT_THROW(locked.notify_all(), markword::IllegalMonitorState);
}

TEST(SynchronizedValue, IsReadBySeveralOverASharedMutex) {
  Synchronized<int, SharedMutex> value(1);
  auto reading = value.lock_shared();
  EXPECT_TRUE(elsewhere([&] { return value.with_lock_shared([](int it) { return it == 1; }); }));
  EXPECT_FALSE(elsewhere([&] { return value.try_lock(); }));

  std::condition_variable_any changed;
  const std::jthread writer([&] {
    *value.lock() = 2;
    changed.notify_one();
  });
  changed.wait(reading, [&] { return *reading == 2; });
  reading.unlock();
}

template <class Lock>
class SynchronizedOver : public testing::Test {};
using Locks = testing::Types<markword::Monitor, SharedMutex>;
TYPED_TEST_SUITE(SynchronizedOver, Locks);

TYPED_TEST(SynchronizedOver, AGuardWithoutTheLockGivesNoValue) {
  Synchronized<int, TypeParam> value;
  auto first = value.try_lock_for(1h);
  const auto now = std::chrono::steady_clock::now();
  EXPECT_FALSE(elsewhere([&] {
    EXPECT_THROW(*value.try_lock(), markword::IllegalMonitorState);
    return value.try_lock_for(1ms) || value.try_lock_until(now) || value.try_lock_shared() ||
           value.try_lock_shared_for(1ms) || value.try_lock_shared_until(now);
  }));
  auto second = std::move(first);
  EXPECT_FALSE(first);  // NOLINT(bugprone-use-after-move)
  second.unlock();
  EXPECT_THROW(*second, markword::IllegalMonitorState);
  EXPECT_TRUE(elsewhere([&] { return value.try_lock_shared_until(now); }));
}

TYPED_TEST(SynchronizedOver, AGuardMovedToItselfKeepsTheLock) {
  Synchronized<int, TypeParam> value;
  auto guard = value.lock();
  auto& same = guard;
  guard = std::move(same);
  EXPECT_TRUE(guard);
  EXPECT_FALSE(elsewhere([&] { return value.try_lock(); }));
}

TYPED_TEST(SynchronizedOver, LivesInAVector) {
  std::vector<Synchronized<std::string, TypeParam>> row;
  for (const char* text : {"a", "b", "c", "d", "e"}) {
    row.emplace_back(text);
  }
  row.erase(row.begin());
  auto copy = row;
  copy[0] = copy[1];
  copy[1] = std::as_const(copy)[1];
  EXPECT_EQ(*row[0].lock() + *copy[0].lock() + *copy[1].lock(), "bcc");
  const auto held = row[0].lock();
  EXPECT_DEATH(row.reserve(1000), "in use");
}

TYPED_TEST(SynchronizedOver, TheSameOneMayBeLockedAsBoth) {
  Synchronized<int, TypeParam> value;
  const auto& constant = value;
  const auto add_one = [&](auto& to, auto& from) {
    const auto [target, source] = lock_both(to, from);
    *target = *source + 1;
    EXPECT_FALSE(elsewhere([&] { return value.try_lock_shared(); }));
  };
  add_one(value, value);
  add_one(value, constant);
  *lock_both(constant, value).second += 1;
  EXPECT_EQ(*lock_both(constant, constant).second, 3);
  EXPECT_TRUE(elsewhere([&] { return value.try_lock(); }));
}

// Whichever address is the lower, one of the two rounds has it the wrong way for the other thread.
TYPED_TEST(SynchronizedOver, LockingBothGivesWayToAThreadThatNestsThem) {
  std::array<Synchronized<int, TypeParam>, 2> pair;
  for (const int outer : {0, 1}) {
    Actor both;
    const auto held = pair[outer].lock();
    both.start_and_park([&] { return ++*lock_both(pair[0], std::as_const(pair[1])).first; });
    ++*pair[1 - outer].lock();
  }
  EXPECT_EQ(*pair[0].lock() + *pair[1].lock(), 4);
}

TYPED_TEST(SynchronizedOver, TransfersInBothDirectionsKeepTheSum) {
  Synchronized<int, TypeParam> left(100);
  Synchronized<int> right;
  const auto transfer = [](auto& from, auto& to) {
    for (int i = 0; i < 2000; ++i) {
      const auto [source, target] = lock_both(from, to);
      --*source;
      ++*target;
    }
  };
  const std::jthread out([&] { transfer(left, right); });
  const std::jthread back([&] { transfer(right, left); });
  for (int i = 0; i < 2000; ++i) {
    const auto [one, other] = lock_both(std::as_const(left), std::as_const(right));
    ASSERT_EQ(*one + *other, 100);
  }
}

}  // namespace
}  // namespace mw::test
