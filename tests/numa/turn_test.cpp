// Whom an exit chooses on a pretended machine with several nodes.
#include <gtest/gtest.h>
#include <pthread.h>

#include <string>

#include "lib/monitor/entrant.hpp"
#include "lib/monitor/inflation.hpp"
#include "tests/numa/machine.hpp"
#include "tests/support/actor.hpp"

namespace mw::test {
namespace {

// A monitor's queues, with waiters that have no threads. Each is a letter: capitals are on node 1
// with the first owner, and the others on node 7.
class Queues {
 public:
  explicit Queues(int qmode) : qmode_(qmode) { t_pretended_node = 1; }

  void arrive(const std::string& names) {
    for (const char name : names) {
      ObjectWaiter& waiter = *g_waiters.take(isupper(name) != 0 ? 1 : 7);
      waiter.thread = static_cast<unsigned char>(name);
      waiter.state = WaiterState::queued;
      monitor_.push(monitor_.load_cxq(), waiter);
    }
  }

  // Hands the lock on up to `count` times, and returns the owners.
  std::string serve(size_t count = SIZE_MAX) {
    std::string owners;
    while (owners.size() < count && monitor_.has_entrants()) {
      ObjectWaiter& waiter =
          *monitor_.choose_successor(QMode(qmode_), MarkWord::kNobody, /*grant=*/true).waiter;
      monitor_.remove_entrant(waiter);
      t_pretended_node = waiter.node;
      owners += static_cast<char>(waiter.thread);
    }
    return owners;
  }

 private:
  int qmode_;
  ObjectMonitor& monitor_ = *ObjectMonitor::allocate();
};

// A turn also ends by the clock, so only a run that the machine did not hold up says anything.
template <class Scenario>
std::string within_one_turn(Scenario scenario) {
  std::string outcome;
  await("a run that is shorter than a turn", [&] {
    const Nanos start = rough_now();
    outcome = scenario();
    return rough_now() - start < policy::kLongestTurn;
  });
  return outcome;
}

// Some arrive, one is served, more arrive, and all are served.
std::string order(int qmode, const std::string& early, const std::string& late) {
  return within_one_turn([&] {
    Queues queues(qmode);
    queues.arrive(early);
    const std::string first = queues.serve(1);
    queues.arrive(late);
    return first + queues.serve();
  });
}

class Turns : public testing::Test {
 protected:
  void SetUp() override {
    pretend_nodes("1,7");
    t_pretended_node = 1;
  }

  // The waiter enters on `node`, signs and exits.
  void queue(Actor& actor, int node, char name) {
    ASSERT_TRUE(actor.start_and_park([=, this] {
      t_pretended_node = node;
      MW_GUARD(&monitor);
      owners += name;
      return 0;
    }));
  }

  mw_monitor_t monitor = MW_MONITOR_INIT;
  std::string owners;
  ScopedOption on{"numa", "on"};
};

TEST_F(Turns, OwnNodeComesFirstAndKeepsTheOrderOfEachQmode) {
  for (int qmode = 0; qmode <= 4; ++qmode) {
    const std::string mixed = order(qmode, "aAbBCc", "dDEe");
    EXPECT_EQ(mixed.substr(0, 5), order(qmode, "ABC", "DE")) << "qmode " << qmode;
    EXPECT_EQ(mixed.size(), 10);
  }
  EXPECT_EQ(order(1, "aAbBCc", "dDEe"), "ABCDEabcde");
}

TEST_F(Turns, OptionTurnsThemOff) {
  const ScopedOption off("numa", "off");
  EXPECT_EQ(order(1, "aAbBCc", "dDEe"), "aAbBCcdDEe");
}

TEST_F(Turns, EndAfterSoManyPasses) {
  const std::string turn(policy::kMostPassesInTurn, 'A');
  EXPECT_EQ(order(1, "ab" + turn + "BC", ""), turn + "abBC");
}

TEST_F(Turns, EndAfterSoMuchTime) {
  NodeTurn turn{};
  turn.pass(kMillisecond);
  turn.pass(policy::kLongestTurn);
  EXPECT_TRUE(turn.excludes(7));
  turn.pass(kMillisecond + policy::kLongestTurn);
  EXPECT_FALSE(turn.excludes(7));
}

TEST_F(Turns, AreNotProlongedByBarging) {
  NodeTurn turn{};
  for (int pass = 0; pass <= policy::kMostPassesInTurn; ++pass) {
    t_pretended_node = pass / 4 % 2;
    turn.pass(0);
  }
  ObjectWaiter far{};
  far.node = 7;
  EXPECT_TRUE(turn.ends_with(far));
}

TEST_F(Turns, DoNotSlowARallyBetweenTwoNodes) {
  NodeTurn turn{};
  for (const int node : {1, 7, 1, 7}) {
    t_pretended_node = node;
    turn.pass(0);
    EXPECT_FALSE(turn.excludes(1) || turn.excludes(7));
  }
}

TEST_F(Turns, AnExitWakesAThreadOnItsOwnNode) {
  Actor far;
  Actor near;
  const std::string outcome = within_one_turn([&] {
    const ScopedOption first_come("qmode", "1");
    owners.clear();
    mw_enter(&monitor);
    queue(far, 7, 'a');
    queue(near, 1, 'A');
    mw_exit(&monitor);
    far.finish();
    near.finish();
    return owners;
  });
  EXPECT_EQ(outcome, "Aa");
  EXPECT_TRUE(mw_is_idle(&monitor));
}

TEST_F(Turns, AContenderStandsBackOnlyFromALockThatAnotherNodeIsUsing) {
  Actor owner;
  const MarkWord left_by_owner(owner.run([] {
    shared(current_thread().node).store(7);
    return static_cast<int>(MarkWord::unlocked(current_thread().id, 0).bits());
  }));
  uint64_t word = left_by_owner.bits();
  const auto stands_back_on = [&](Node node) {
    return is_in_use_elsewhere(Lock{&word}, left_by_owner.bits(),
                               NodeTurn::verdict_for(&g_threads[left_by_owner.thread()]), node);
  };
  EXPECT_FALSE(stands_back_on(1));

  word = MarkWord::thin(left_by_owner.thread(), 0).bits();
  EXPECT_TRUE(stands_back_on(1));
  EXPECT_FALSE(stands_back_on(7));
}

// Last, because queues are searched by priority for good once a real-time thread has parked.
TEST_F(Turns, GiveWayToRealTimePriority) {
  Actor urgent;
  Actor near;
  const sched_param priority{1};
  if (urgent.run([&] { return pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority); })) {
    GTEST_SKIP() << "SCHED_FIFO is not allowed here";
  }
  mw_enter(&monitor);
  queue(near, 1, 'A');
  queue(urgent, 7, 'a');
  mw_exit(&monitor);
  urgent.finish();
  near.finish();
  EXPECT_EQ(owners, "aA");
}

}  // namespace
}  // namespace mw::test
