#include "lib/observe/profile/clock.hpp"

namespace mw::profile {
namespace {

constinit Nanos g_clock_offset = 0;  // Relaxed: the ProcessEntry's publication orders it.

}  // namespace

// A time namespace moves the monotonic clock, and leaves the time of day alone.
void Clock::align_with(const Header& header) {
  const Instant now = read_instant(read_clock);
  const Nanos offset = (now.since_1970 - header.start_unix_ns) - (now.monotonic - header.start_ns);
  const bool is_noise = offset + kMillisecond < 2 * kMillisecond;
  shared(g_clock_offset).store(is_noise ? 0 : offset, kRelaxed);
}

Nanos Clock::exact() { return read_clock(CLOCK_MONOTONIC) + shared(g_clock_offset).load(kRelaxed); }

Nanos Clock::since_1970() { return read_clock(CLOCK_REALTIME); }

}  // namespace mw::profile
