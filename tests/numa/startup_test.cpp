// Start-up and the pools, with a pretended list of nodes but the real libnuma and kernel.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <vector>

#include "lib/queue/object_monitor.hpp"
#include "tests/numa/machine.hpp"
#include "tests/support/actor.hpp"

namespace mw::test {
namespace {

constexpr Node kAbsent = 1023;
constexpr const char* kUnfiltered = "Name:\ttest\nSeccomp:\t0\n";

// Runs `body` in a child, which must pass its checks and write nothing to stderr.
template <class Body>
void in_silent_child(Body body) {
  EXPECT_EXIT((body(), _exit(testing::Test::HasFailure())), testing::ExitedWithCode(0), "^$");
}

void filter(std::initializer_list<uint32_t> calls, uint32_t action) {
  std::vector<sock_filter> rules{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const uint32_t call : calls) {
    rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    rules.push_back(BPF_STMT(BPF_RET | BPF_K, action));
  }
  rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<uint16_t>(rules.size()), rules.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

void kill_on_policy_calls() {
  filter({SYS_mbind, SYS_set_mempolicy, SYS_get_mempolicy}, SECCOMP_RET_KILL_PROCESS);
}

void expect_working_pool(Node node) {
  t_pretended_node = node;
  ObjectMonitor* monitor = ObjectMonitor::allocate();
  ASSERT_NE(monitor, nullptr);
  EXPECT_EQ(monitor->node, node);
}

// The status file hides any filter, so that one can stand in for a kernel that refuses a call.
void start_on_two_nodes(const char* status = kUnfiltered) {
  const MemoryFile nodes("0,1023\n");
  const MemoryFile status_file(status);
  errno = EDOM;
  start_numa(true, {nodes.path(), status_file.path()});
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(dlerror(), nullptr);
  EXPECT_TRUE(has_several_nodes());
  expect_working_pool(0);
  expect_working_pool(kAbsent);
}

// These need a real node 0 on which nothing is reserved yet.
class Binding : public testing::Test {
 protected:
  void SetUp() override {
    if (syscall(SYS_get_mempolicy, nullptr, nullptr, 0L, nullptr, 0L) != 0) {
      GTEST_SKIP() << "memory policies are not available here";
    }
  }
};

TEST_F(Binding, PrefersEachNodeThatHasMemory) {
  in_silent_child([] {
    start_on_two_nodes();
    EXPECT_EQ(preferred_node(allocate_chunk(0)), 0);
    EXPECT_EQ(preferred_node(allocate_chunk(kAbsent)), -1);
    EXPECT_EQ(dlopen("libnuma.so.1", RTLD_NOW | RTLD_NOLOAD), nullptr);
  });
}

TEST_F(Binding, MakesNoPolicyCallAfterStartUp) {
  in_silent_child([] {
    start_on_two_nodes();
    kill_on_policy_calls();
    for (int chunks = 0; chunks < 200; ++chunks) {  // Well beyond what was reserved.
      ASSERT_NE(allocate_chunk(0), nullptr);
    }
  });
}

TEST_F(Binding, LeavesAProcessThatTheUserHasBoundAlone) {
  in_silent_child([] {
    const uint64_t node_zero = 1;
    ASSERT_EQ(syscall(SYS_set_mempolicy, long{MPOL_BIND}, &node_zero, 64L), 0);
    start_on_two_nodes();
    EXPECT_EQ(preferred_node(allocate_chunk(0)), -1);
  });
}

TEST_F(Binding, FallsBackToFirstTouchIfMbindIsRefusedOrMissing) {
  for (const uint32_t error : {EPERM, ENOSYS}) {
    in_silent_child([=] {
      filter({SYS_mbind}, SECCOMP_RET_ERRNO | error);
      start_on_two_nodes();
      EXPECT_EQ(preferred_node(allocate_chunk(0)), -1);
    });
  }
}

TEST(StartUp, IsSilentIfEveryPolicyCallIsMissing) {
  in_silent_child([] {
    filter({SYS_mbind, SYS_set_mempolicy, SYS_get_mempolicy}, SECCOMP_RET_ERRNO | ENOSYS);
    start_on_two_nodes();
  });
}

TEST(StartUp, MakesNoPolicyCallUnderAFilter) {
  in_silent_child([] {
    kill_on_policy_calls();
    start_numa(true, {.nodes = MemoryFile("0-1\n").path()});
    EXPECT_TRUE(has_several_nodes());
    expect_working_pool(1);
  });
}

TEST(StartUp, AssumesAFilterIfItCannotTell) {
  in_silent_child([] {
    kill_on_policy_calls();
    start_on_two_nodes("");
  });
}

TEST(StartUp, OneNodeCostsNoPolicyCallAndNoGetcpu) {
  for (const char* list : {"0\n", "3\n", "", "\n", "nonsense\n"}) {
    in_silent_child([=] {
      kill_on_policy_calls();
      start_numa(true, {MemoryFile(list).path(), MemoryFile(kUnfiltered).path()});
      EXPECT_FALSE(has_several_nodes());
      g_getcpu_calls = 0;
      mw_monitor_t monitor = MW_MONITOR_INIT;
      Actor contender;
      mw_enter(&monitor);
      EXPECT_TRUE(contender.start_and_park(mw_enter, monitor));
      mw_exit(&monitor);
      EXPECT_EQ(contender.finish(), 0);
      EXPECT_EQ(g_getcpu_calls, 0);
    });
  }
}

TEST(StartUp, AKernelWithoutNumaHasOneNode) {
  errno = EDOM;
  start_numa(true, {.nodes = "/sys/devices/system/no such directory/has_cpu"});
  EXPECT_EQ(errno, EDOM);
  EXPECT_FALSE(has_several_nodes());
  expect_working_pool(0);
}

TEST(Pools, AnItemGoesBackToThePoolThatItCameFrom) {
  pretend_nodes("2,16-17,250");
  t_pretended_node = 250;
  ObjectMonitor* first = ObjectMonitor::allocate();
  t_pretended_node = 16;
  first->free();
  EXPECT_EQ(ObjectMonitor::allocate()->node, 16);
  t_pretended_node = 250;
  EXPECT_EQ(ObjectMonitor::allocate(), first);
}

TEST(Pools, OneThatCannotGrowBorrowsFromAnother) {
  in_silent_child([] {
    pretend_nodes("40-41");
    g_waiters.give_back(*g_waiters.take(40));
    const rlimit nothing{};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &nothing), 0);
    while (allocate_chunk(41) != nullptr) {
    }
    EXPECT_NE(g_waiters.take(41), nullptr);
  });
}

}  // namespace
}  // namespace mw::test
