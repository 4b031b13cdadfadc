// Runs a test once for each way in which a loop can be woken.
#pragma once

#include "tests/unit/fixture.hpp"
#include "tests/uring/event_loop.hpp"

namespace mw::test {

inline bool kernel_has_futex_op(io_uring* ring) {
  io_uring_probe* probe = io_uring_get_probe_ring(ring);
  const bool found =
      probe != nullptr && io_uring_opcode_supported(probe, MW_INTERNAL_OP_FUTEX_WAIT);
  io_uring_free_probe(probe);
  return found;
}

// With no flag, a kernel that lacks the futex operation gets the eventfd by itself.
class EachWay : public WithMonitor, public testing::WithParamInterface<unsigned> {
 protected:
  int enter(uint64_t name) { return mw_uring_enter(loop, &monitor, name); }

  int enter_for(std::chrono::nanoseconds delay, uint64_t name, clockid_t clock = CLOCK_MONOTONIC) {
    const timespec deadline = deadline_in(delay, clock);
    return mw_uring_enter_until(loop, &monitor, clock, &deadline, name);
  }

  void begin_wait(uint64_t name) {
    ASSERT_EQ(mw_enter(&monitor), 0);
    ASSERT_EQ(mw_uring_wait(loop, &monitor, name), EINPROGRESS);
  }

  // The next completion, which must leave the monitor held once. Releases it.
  Done next_and_exit() {
    const Done done = loop.next();
    EXPECT_EQ(unwind(&monitor), 1);
    return done;
  }

  // A request that has left must not keep the monitor inflated.
  void TearDown() override {
    EXPECT_NE(mw_state(&monitor), MW_INFLATED);
    WithMonitor::TearDown();
  }

  EventLoop loop{GetParam()};
};

#define RUN_EACH_WAY(Suite)                                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(0U, MW_URING_EVENTFD), \
                           [](const auto& test) { return test.param == 0 ? "best" : "eventfd"; })

}  // namespace mw::test
