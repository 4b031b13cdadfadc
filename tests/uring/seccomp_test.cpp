// Tests that put one of their own threads under a seccomp filter.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>

#include "arch/port.hpp"
#include "tests/uring/fixture.hpp"

namespace mw::test {
namespace {

// For the calling thread, and those that it starts. It goes past libc, or the runtime would see
// it, and later tests would get no bias.
void filter(unsigned call, unsigned action) {
  std::array<sock_filter, 4> rules{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, action),
  }};
  const sock_fprog program{rules.size(), rules.data()};
  ASSERT_EQ(system_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1), 0);
  ASSERT_EQ(system_call(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

class Filtered : public EachWay {};
RUN_EACH_WAY(Filtered);

TEST_P(Filtered, ThreadsThatWouldDieOfIoUringUseMonitorsAndWakeALoop) {
  begin_wait(1);
  EXPECT_EQ(loop.poll(), std::nullopt);
  std::jthread([this] {
    for (const unsigned call : {SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register}) {
      filter(call, SECCOMP_RET_KILL_PROCESS);
    }
    Actor waiter;
    ASSERT_TRUE(waiter.start_and_park(guarded_wait, monitor));
    guarded_notify(&monitor);
    guarded_notify(&monitor);
    EXPECT_EQ(waiter.finish(), 0);
  }).join();
  loop.ring.sleep();
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(Filtered, ARingThatCannotBeProbedGetsAnEventfd) {
  std::jthread([this] {
    filter(SYS_io_uring_register, SECCOMP_RET_ERRNO | EPERM);
    EventLoop unprobed(GetParam());
    mw_enter(&monitor);
    ASSERT_EQ(mw_uring_wait(unprobed, &monitor, 1), EINPROGRESS);
    EXPECT_EQ(unprobed.poll(), std::nullopt);
    EXPECT_EQ(unprobed.ring.get()->sq.sqes[0].opcode, IORING_OP_READ);
  }).join();
}

std::atomic<bool> g_stopped;

// The filter stops the waker at its write, while the loop completes and is destroyed.
TEST_F(WithMonitor, ALateWakerKeepsTheEventfdOpen) {
  const auto before = signal(SIGSYS, [](int) {
    g_stopped = true;
    g_stopped.wait(true);
  });
  std::optional<EventLoop> loop(MW_URING_EVENTFD);
  mw_enter(&monitor);
  ASSERT_EQ(mw_uring_wait(*loop, &monitor, 1), EINPROGRESS);
  EXPECT_EQ(loop->poll(), std::nullopt);
  const int eventfd = loop->ring.get()->sq.sqes[0].fd;

  std::jthread waker([this] {
    filter(SYS_write, SECCOMP_RET_TRAP);
    guarded_notify(&monitor);
  });
  await("the waker to write", [] { return g_stopped.load(); });
  EXPECT_EQ(loop->poll(), Done(1, 0));
  unwind(&monitor);
  loop.reset();
  EXPECT_NE(fcntl(eventfd, F_GETFD), -1);

  g_stopped = false;
  g_stopped.notify_one();
  waker.join();
  EXPECT_EQ(fcntl(eventfd, F_GETFD), -1);
  signal(SIGSYS, before);
}

}  // namespace
}  // namespace mw::test
