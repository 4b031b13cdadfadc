// For the virtual machine, in which CPUs 2n and 2n + 1 are on node n. guest-init sets the scene for
// each test.
#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "lib/monitor/inflation.hpp"
#include "tests/numa/machine.hpp"
#include "tests/support/actor.hpp"
#include "tests/support/states.hpp"

namespace mw::test {
namespace {

constexpr int kNodes = 4;
constexpr int kCpus = 8;
constexpr std::chrono::seconds kLength{3};  // Of a saturated run.

struct Items {
  const Pooled* waiter;
  const Pooled* monitor;
};

// Moves the calling thread to the node, and returns what a wait uses there.
Items items_used_on(int node) {
  move_to_cpu(2 * node);
  mw_monitor_t monitor = MW_MONITOR_INIT;
  MW_GUARD(&monitor);
  const timespec soon = deadline_in(std::chrono::milliseconds(20));
  EXPECT_EQ(mw_wait_until(&monitor, CLOCK_MONOTONIC, &soon), ETIMEDOUT);
  return {current_thread().spare_waiter, &monitor_of(MarkWord(monitor.mw_internal_word))};
}

enum class Placed : uint8_t { by_policy, by_first_touch, elsewhere };

void expect_pools_of(int node, Placed placed) {
  const Items items = items_used_on(node);
  for (const Pooled* item : {items.waiter, items.monitor}) {
    ASSERT_NE(item, nullptr);
    EXPECT_EQ(item->node, node);
    EXPECT_EQ(preferred_node(item), placed == Placed::by_policy ? node : -1);
    EXPECT_GE(node_of_page(item), 0);
    EXPECT_EQ(node_of_page(item) == node, placed != Placed::elsewhere) << "node " << node;
  }
}

TEST(Placement, FollowsAThreadThatMigrates) {
  for (const int node : {0, 1, 2, 3, 1, 0}) {
    expect_pools_of(node, Placed::by_policy);
  }
}

TEST(Placement, HoldsWhoeverTouchesAPageFirst) {
  move_to_cpu(0);
  for (Node node = 0; node < kNodes; ++node) {
    for (size_t taken = 0; taken < 3 * WaiterPool::Table::kPerChunk; ++taken) {
      ASSERT_EQ(node_of_page(g_waiters.take(node)), node);
    }
  }
}

TEST(Placement, ByFirstTouch) {
  for (int node = 0; node < kNodes; ++node) {
    expect_pools_of(node, Placed::by_first_touch);
  }
}

TEST(Placement, WithNoCpuOnNode1) {
  for (const int node : {0, 2, 3}) {
    expect_pools_of(node, Placed::by_policy);
  }
  EXPECT_EQ(preferred_node(allocate_chunk(1)), -1);
}

TEST(Placement, WithNoMemoryToBeHadOnNode3) {
  for (const int node : {0, 1, 2}) {
    expect_pools_of(node, Placed::by_policy);
  }
  expect_pools_of(3, Placed::elsewhere);
}

// What the holders of a saturated lock saw. The lock guards it.
struct Traffic {
  uint64_t acquisitions = 0;
  uint64_t owner_changes = 0;
  uint64_t node_changes = 0;
  std::vector<uint64_t> by_thread;
  int last_thread = 0;

  static int node_of(int thread) { return thread % kCpus / 2; }

  void record(int thread) {
    ++acquisitions;
    ++by_thread[thread];
    owner_changes += thread != last_thread;
    node_changes += node_of(thread) != node_of(last_thread);
    last_thread = thread;
  }

  [[nodiscard]] double per_acquisition() const { return 1.0 * node_changes / acquisitions; }
  [[nodiscard]] double per_owner_change() const { return 1.0 * node_changes / owner_changes; }
  [[nodiscard]] uint64_t fewest() const { return *std::ranges::min_element(by_thread); }
};

// Without it, the host would often stop an owner's virtual CPU just when the lock is free.
void work() {
  for (int step = 0; step < 500; ++step) {
    __asm__ volatile("");
  }
}

Traffic saturate(int threads, const char* numa) {
  const ScopedOption setting("numa", numa);
  mw_monitor_t monitor = MW_MONITOR_INIT;
  Traffic traffic{.by_thread = std::vector<uint64_t>(threads)};
  const Traffic fresh = traffic;
  std::atomic<int> arrived = 0;
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread](const std::stop_token& stop) {
      move_to_cpu(thread % kCpus);
      for (++arrived; !stop.stop_requested();) {
        MW_GUARD(&monitor);
        traffic.record(thread);
        work();
      }
    });
  }
  await("every thread to start", [&] { return arrived == threads; });
  mw_enter(&monitor);
  traffic = fresh;
  mw_exit(&monitor);
  std::this_thread::sleep_for(kLength);
  mw_enter(&monitor);
  Traffic result = traffic;
  for (std::jthread& worker : workers) {
    worker.request_stop();
  }
  mw_exit(&monitor);
  printf("%d threads, numa=%s: %lu acquisitions, %lu changes of owner, %lu of node, fewest %lu\n",
         threads, numa, result.acquisitions, result.owner_changes, result.node_changes,
         result.fewest());
  return result;
}

struct Comparison {
  Traffic off;
  Traffic on;

  [[nodiscard]] double fall_per_acquisition() const {
    return off.per_acquisition() / on.per_acquisition();
  }
  [[nodiscard]] double fall_per_owner_change() const {
    return off.per_owner_change() / on.per_owner_change();
  }
};

Comparison compare(int threads, const char* qmode) {
  const ScopedOption order("qmode", qmode);
  Comparison runs{saturate(threads, "off"), saturate(threads, "on")};
  printf("changes of node fell %.1f-fold per acquisition, %.1f-fold per change of owner\n",
         runs.fall_per_acquisition(), runs.fall_per_owner_change());
  EXPECT_GT(runs.on.fewest(), 0);
  return runs;
}

// A turn ends by the host's clock, so one in which the guest got little done shows nothing.
void expect_fourfold_fall(const Comparison& runs) {
  constexpr uint64_t kTurns = std::chrono::nanoseconds(kLength).count() / policy::kLongestTurn;
  const double fall = std::min(runs.fall_per_acquisition(), runs.fall_per_owner_change());
  if (fall < 4 && runs.on.node_changes <= 2 * kTurns) {
    GTEST_SKIP() << "turns lasted their full time, but the host is too busy to fill them";
  }
  EXPECT_GE(fall, 4);
}

TEST(Saturation, FourThreadsOnEachCpu) { expect_fourfold_fall(compare(4 * kCpus, "1")); }
TEST(Saturation, InTheOrderOfMonitors) { expect_fourfold_fall(compare(4 * kCpus, "0")); }

// With two threads to a node the lock falls idle whenever the host stops one virtual CPU, and then
// rightly moves. So this asks only for progress.
TEST(Saturation, OneThreadOnEachCpu) { compare(kCpus, "1"); }

}  // namespace
}  // namespace mw::test
