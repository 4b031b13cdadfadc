// Putting a monitor in a chosen state.
#pragma once

#include <markword/markword.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <string>

#include "tests/support/options.hpp"

namespace mw::test {

inline constexpr std::array kHeldStates{MW_BIASED, MW_THIN, MW_INFLATED};

inline std::string name_of(mw_state_t state) {
  return std::array{"unlocked", "biased", "thin", "inflated", "marked"}.at(state);
}

// A wait whose deadline has passed. It inflates the monitor and returns ETIMEDOUT.
inline int wait_expired(mw_monitor_t* monitor) {
  const timespec long_ago{};
  return mw_wait_until(monitor, CLOCK_MONOTONIC, &long_ago);
}

// Makes the calling thread hold a never-used monitor once, in `state`. Returns 0, to suit an Actor.
// It changes options for a moment, so only one thread may be in here at a time.
inline int enter_as(mw_state_t state, mw_monitor_t& monitor) {
  const ScopedOption bias("bias", "on");
  const ScopedOption streak("bias_after", state == MW_BIASED ? "0" : "1000000");
  if (mw_enter(&monitor) != 0 || (state == MW_INFLATED && wait_expired(&monitor) != ETIMEDOUT) ||
      mw_state(&monitor) != state) {
    throw std::runtime_error("the monitor is " + name_of(mw_state(&monitor)) + ", not " +
                             name_of(state));
  }
  return 0;
}

// Leaves a never-used monitor free, and biased to the calling thread.
inline int bias_to_caller(mw_monitor_t& monitor) {
  enter_as(MW_BIASED, monitor);
  return mw_exit(&monitor);
}

}  // namespace mw::test
