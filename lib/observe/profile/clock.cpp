#include "lib/observe/profile/clock.hpp"

namespace mw::profile {
namespace {

constinit Nanos g_clock_offset = 0;  // Relaxed: the ProcessEntry's publication orders it.

}  // namespace

void Clock::align_with(const Header& header) {
  shared(g_clock_offset).store(clock_offset(header, read_instant(read_clock)), kRelaxed);
}

Nanos Clock::exact() { return read_clock(CLOCK_MONOTONIC) + shared(g_clock_offset).load(kRelaxed); }

Nanos Clock::since_1970() { return read_clock(CLOCK_REALTIME); }

}  // namespace mw::profile
