// What the suites share.
#pragma once

#include <gtest/gtest.h>
#include <markword/markword.h>

#include <cerrno>
#include <cstdint>

#include "tests/support/actor.hpp"
#include "tests/support/states.hpp"

namespace mw::test {

using namespace std::chrono_literals;

// Every test must leave its monitor idle.
class WithMonitor : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(mw_is_idle(&monitor));
    EXPECT_EQ(mw_destroy(&monitor), 0);
  }

  mw_monitor_t monitor = MW_MONITOR_INIT;
};

// Runs once for each state in which a monitor can be held.
class InEachState : public WithMonitor, public testing::WithParamInterface<mw_state_t> {
 protected:
  int enter() { return enter_as(GetParam(), monitor); }
  void enter_by(Actor& actor) {
    actor.run([this] { return enter(); });
  }
};

#define RUN_IN_EACH_STATE(Suite)                                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(kHeldStates), \
                           [](const auto& test) { return name_of(test.param); })

inline uint64_t word_of(const mw_monitor_t& monitor) {
  return __atomic_load_n(&monitor.mw_internal_word, __ATOMIC_RELAXED);
}

inline int enter_and_exit(mw_monitor_t* monitor) {
  const int error = mw_enter(monitor);
  return error != 0 ? error : mw_exit(monitor);
}

inline int enter_expired(mw_monitor_t* monitor) {
  const timespec long_ago{};
  return mw_enter_until(monitor, CLOCK_MONOTONIC, &long_ago);
}

inline int guarded_wait(mw_monitor_t* monitor) {
  MW_GUARD(monitor);
  return mw_wait(monitor);
}

inline int guarded_notify(mw_monitor_t* monitor) {
  MW_GUARD(monitor);
  return mw_notify(monitor);
}

// Releases the monitor, and returns the depth at which it was held.
inline int unwind(mw_monitor_t* monitor) {
  int depth = 0;
  while (mw_exit(monitor) == 0) {
    ++depth;
  }
  return depth;
}

inline void spin_until(std::chrono::nanoseconds time) {
  while (read_clock(CLOCK_MONOTONIC) < time) {
  }
}

inline bool take_interrupt(Actor& actor) { return actor.run(mw_interrupted) != 0; }

}  // namespace mw::test
