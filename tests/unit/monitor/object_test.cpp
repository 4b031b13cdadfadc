// Monitors by address, monitors that move, and snapshots.
#include <sys/wait.h>

#include <algorithm>
#include <markword/markword.hpp>
#include <set>
#include <vector>

#include "lib/monitor/mark_word.hpp"
#include "tests/support/rival_addresses.hpp"
#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

int can_lock(const void* object) {
  const markword::MonitorOf monitor(object);
  return std::unique_lock(monitor, std::try_to_lock).owns_lock() ? 1 : 0;
}

TEST(ByAddress, IsReentrantAndExcludesOnlyTheSameAddress) {
  const std::array<char, 2> bytes{};
  Actor other;
  {
    const auto outer = markword::synchronized(&bytes.front());
    MW_SYNCHRONIZED(inner, &bytes.front());
    EXPECT_EQ(inner, outer->native_handle());
    EXPECT_EQ(other.run([&] { return can_lock(&bytes.front()); }), 0);
    EXPECT_EQ(other.run([&] { return can_lock(&bytes.back()); }), 1);
  }
  EXPECT_EQ(other.run([&] { return can_lock(&bytes.front()); }), 1);
}

TEST(ByAddress, WaiterIsNotifiedThoughRivalsCameAndWent) {
  Actor waiter;
  ASSERT_TRUE(waiter.start_and_park([] {
    MW_SYNCHRONIZED(monitor, rival_address(0));
    return mw_wait(monitor);
  }));
  for (int rival = 1; rival < 10; ++rival) {
    markword::synchronized(rival_address(rival))->notify_all();
  }
  EXPECT_FALSE(waiter.is_done());
  markword::synchronized(rival_address(0))->notify_one();
  EXPECT_EQ(waiter.finish(), 0);
}

TEST(ByAddress, AnyNumberAreHeldWithNobodyAttached) {
  const std::vector<char> objects(100'000);
  std::set<const markword::Monitor*> monitors;
  for (const char& object : objects) {
    const markword::MonitorOf monitor(&object);
    monitor.lock();
    monitors.insert(&*monitor);
  }
  EXPECT_EQ(monitors.size(), objects.size());
  for (const char& object : objects) {
    markword::MonitorOf(&object).unlock();
  }
}

TEST(ByAddress, IdleObjectsKeepNoEntryAndPassNothingOn) {
  std::set<const markword::Monitor*> monitors;
  for (int rival = 100; rival < 1100; ++rival) {
    const auto lock = markword::synchronized(rival_address(rival));
    ASSERT_EQ(lock->age(), 0);
    lock->set_age(3);
    monitors.insert(&*lock);
  }
  EXPECT_EQ(monitors.size(), 1);
}

TEST(ByAddress, ChildOfForkFindsEachLockAsItWas) {
  Actor other;
  other.run([] { return mw_enter(markword::MonitorOf(rival_address(1))->native_handle()); });
  const auto own = markword::synchronized(rival_address(2));
  const pid_t child = fork();
  if (child == 0) {
    _exit(can_lock(rival_address(1)) * 100 + can_lock(rival_address(2)) * 10 +
          can_lock(rival_address(3)));
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 11);
  EXPECT_EQ(
      other.run([] { return mw_exit(markword::MonitorOf(rival_address(1))->native_handle()); }), 0);
}

TEST(ByAddress, RefusesMistakes) {
  alignas(64) std::array<mw_monitor_t, 8> embedded{};
  mw_monitor_t* monitor = nullptr;
  EXPECT_EQ(mw_attach(nullptr, &monitor), EINVAL);
  EXPECT_EQ(mw_attach(&embedded, nullptr), EINVAL);
  EXPECT_EQ(mw_detach(nullptr), EINVAL);
  for (mw_monitor_t& foreign : embedded) {
    EXPECT_EQ(mw_detach(&foreign), EINVAL);
  }
  ASSERT_EQ(mw_attach(&embedded, &monitor), 0);
  EXPECT_EQ(mw_detach(monitor), 0);
  EXPECT_EQ(mw_detach(monitor), EPERM);
  EXPECT_THROW(markword::MonitorOf(nullptr), std::system_error);
}

class Forwarding : public InEachState {
 protected:
  mw_monitor_t copy{UINT64_MAX};  // As fresh memory may be.
};
RUN_IN_EACH_STATE(Forwarding);

TEST_P(Forwarding, WaitsForIdlenessAndKeepsTheAge) {
  const ScopedOption deflate("deflate", "off");
  Actor user;
  enter_by(user);
  ASSERT_EQ(mw_set_age(&monitor, 9), 0);
  EXPECT_EQ(mw_forward(&monitor, &copy), EBUSY);
  EXPECT_EQ(mw_forwardee(&monitor), nullptr);
  ASSERT_EQ(user.run(mw_exit, monitor), 0);
  ASSERT_EQ(mw_state(&monitor), GetParam() == MW_THIN ? MW_UNLOCKED : GetParam());

  EXPECT_EQ(mw_forward(&monitor, &copy), 0);
  EXPECT_EQ(mw_forwardee(&monitor), &copy);
  EXPECT_EQ(mw_state(&copy), MW_UNLOCKED);
  EXPECT_EQ(mw_age(&copy), 9);
  EXPECT_EQ(user.run(mw_enter, monitor), ESTALE);
  EXPECT_EQ(user.run(enter_and_exit, copy), 0);
  EXPECT_EQ(mw_destroy(&monitor), 0);
}

TEST_P(Forwarding, KeepsTheHash) {
  const ScopedOption deflate("deflate", "off");
  enter();
  const uint32_t hash = mw_hash(&monitor);
  ASSERT_EQ(mw_exit(&monitor), 0);
  ASSERT_EQ(mw_forward(&monitor, &copy), 0);
  EXPECT_EQ(mw_hash(&copy), hash);
  EXPECT_EQ(mw_destroy(&monitor), 0);
}

TEST(Marked, RefusesEveryOtherCallAndStaysAsItIs) {
  mw_monitor_t old{}, copy{}, late{};
  ASSERT_EQ(mw_forward(&old, &copy), 0);
  EXPECT_EQ(mw_enter(&old), ESTALE);
  EXPECT_EQ(mw_try_enter(&old), ESTALE);
  EXPECT_EQ(enter_expired(&old), ESTALE);
  EXPECT_EQ(mw_set_age(&old, 1), ESTALE);
  EXPECT_EQ(mw_forward(&old, &late), ESTALE);
  EXPECT_EQ(mw_move(&old, &late), ESTALE);
  for (const Actor::Call call : {mw_exit, mw_yield, mw_wait, mw_notify, mw_notify_all}) {
    EXPECT_EQ(call(&old), EPERM);
  }
  EXPECT_EQ(mw_hash(&old), 0);
  EXPECT_EQ(mw_age(&old), MW_MAX_AGE + 1);
  EXPECT_FALSE(mw_is_idle(&old) || mw_holds(&old));
  EXPECT_EQ(mw_state(&old), MW_MARKED);
  EXPECT_EQ(mw_forwardee(&old), &copy);
}

// Some bits of an address lie where other states have a thread's id.
TEST(Marked, IsNeverTakenForAHoldWhateverTheAddress) {
  mw_monitor_t old{};
  ASSERT_EQ(enter_as(MW_BIASED, old), 0);
  const uint64_t held = word_of(old);
  for (const uintptr_t address : {held >> 2 << 3, held >> 32 << 28 | (held & 0x7fffffc) << 1,
                                  uintptr_t{8}, (uintptr_t{1} << 60) - 8}) {
    old.mw_internal_word = held;
    ASSERT_EQ(mw_enter(&old), 0);  // The lock record goes on naming the word.
    old.mw_internal_word = MarkWord::marked(address % (uintptr_t{1} << 60)).bits();
    EXPECT_EQ(mw_exit(&old), EPERM);
    EXPECT_EQ(mw_enter(&old), ESTALE);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(mw_forwardee(&old)), address % (uintptr_t{1} << 60));
  }
}

TEST(Marked, RefusesAnAddressThatItCannotHold) {
  mw_monitor_t old{};
  for (const uintptr_t address :
       {uintptr_t{0}, uintptr_t{12}, uintptr_t{1} << 60, reinterpret_cast<uintptr_t>(&old)}) {
    EXPECT_EQ(mw_forward(&old, reinterpret_cast<mw_monitor_t*>(address)), EINVAL);
  }
}

TEST(Marked, InCppTellsWhereTheObjectIs) {
  markword::Monitor old, first, second;
  old.lock();
  EXPECT_EQ(&old.forward(first), &old);
  old.unlock();
  EXPECT_EQ(&old.forward(first), &first);
  EXPECT_EQ(&old.forward(second), &first);
  EXPECT_EQ(old.state(), markword::State::marked);
  EXPECT_THROW(old.lock(), std::system_error);
}

struct Numbered {
  markword::Monitor monitor;
  uint32_t number;
};

TEST(InAVector, HashAndAgeFollowTheirElement) {
  const ScopedOption streak("bias_after", "0");
  std::vector<Numbered> row;
  for (int i = 0; i < 100; ++i) {
    Numbered& element = row.emplace_back();
    const std::scoped_lock lock(element.monitor);
    element.number = i % 2 == 0 ? element.monitor.hash() / 2 * 2 : 2 * i + 1;
    element.monitor.set_age(element.number % 16);
  }
  row.erase(row.begin() + 10, row.begin() + 20);
  std::ranges::sort(row, {}, &Numbered::number);
  for (Numbered& element : row) {
    EXPECT_TRUE(element.number % 2 == 1 || element.monitor.hash() / 2 * 2 == element.number);
    EXPECT_EQ(element.monitor.age(), element.number % 16);
  }
}

TEST(InAVector, CopyingLeavesBothLocksAlone) {
  std::vector<Numbered> row(2);
  const std::scoped_lock both(row[0].monitor, row[1].monitor);
  row[0].monitor.set_age(5);
  const std::vector<Numbered> copy = row;
  EXPECT_TRUE(copy[0].monitor.is_idle() && copy[0].monitor.age() == 0);
  row[1] = row[0];
  EXPECT_TRUE(row[1].monitor.is_held() && row[1].monitor.age() == 0);
}

TEST(InAVector, MovingOneThatIsHeldStopsTheProgram) {
  std::vector<Numbered> row(2);
  const std::scoped_lock lock(row[0].monitor);
  EXPECT_DEATH(row.reserve(100), "a monitor that is in use was moved");
  EXPECT_DEATH(row.erase(row.begin()), "a monitor that is in use was moved");
}

class Snapshots : public InEachState {
 protected:
  markword::Snapshot take() { return snapshot(reinterpret_cast<markword::Monitor&>(monitor)); }
};
RUN_IN_EACH_STATE(Snapshots);

TEST_P(Snapshots, ShowOwnerAndDepthAndChangeNothing) {
  Actor owner;
  enter_by(owner);
  owner.run(mw_enter, monitor);
  const uint64_t before = word_of(monitor);
  const mw_thread_t favoured = GetParam() == MW_BIASED ? owner.id() : 0;
  markword::Snapshot seen = take();
  EXPECT_EQ(std::tuple(static_cast<int>(seen.state), seen.owner, seen.biased_to, seen.depth),
            std::tuple(GetParam(), owner.id(), favoured, 2));
  EXPECT_EQ(word_of(monitor), before);
  owner.run(unwind, monitor);
  seen = take();
  EXPECT_EQ(std::tuple(seen.owner, seen.biased_to, seen.depth), std::tuple(0, favoured, 0));
}

TEST_P(Snapshots, ShowEachQueueInOrder) {
  using Threads = std::vector<mw_thread_t>;
  std::array<Actor, 3> waiters;
  std::array<Actor, 2> entrants;
  enter_by(waiters[0]);
  waiters[0].run(mw_exit, monitor);
  for (Actor& waiter : waiters) {
    ASSERT_TRUE(waiter.start_and_park(guarded_wait, monitor));
  }
  ASSERT_EQ(mw_enter(&monitor), 0);
  ASSERT_EQ(mw_notify(&monitor), 0);
  for (Actor& entrant : entrants) {
    ASSERT_TRUE(entrant.start_and_park(enter_and_exit, monitor));
  }
  const markword::Snapshot seen = take();
  EXPECT_TRUE(seen.has_queues && seen.owner == mw_self() && seen.depth == 1);
  EXPECT_EQ(seen.cxq, (Threads{entrants[1].id(), entrants[0].id()}));
  EXPECT_EQ(seen.entry_list, Threads{waiters[0].id()});
  EXPECT_EQ(seen.wait_set, (Threads{waiters[1].id(), waiters[2].id()}));

  mw_snapshot_t counts;
  std::array<mw_thread_t, 2> few{};
  EXPECT_EQ(mw_snapshot(&monitor, &counts, few.data(), 1), ERANGE);
  EXPECT_EQ(few, (std::array<mw_thread_t, 2>{entrants[1].id(), 0}));
  EXPECT_EQ(counts.wait_set, 2);
  EXPECT_EQ(mw_snapshot(&monitor, &counts, nullptr, 1), EINVAL);
  mw_notify_all(&monitor);
  mw_exit(&monitor);
}

}  // namespace
}  // namespace mw::test
