#include "lib/observe/profile/clock.hpp"

#include <sys/syscall.h>

#include "lib/base/loaded_object.hpp"

namespace mw::profile {
namespace {

int (*g_vdso_clock)(clockid_t, timespec*) = nullptr;
constinit Nanos g_clock_offset = 0;  // Relaxed: the ProcessEntry's publication orders it.

Nanos read_kernel_clock(clockid_t clock) {
  timespec time{};
  if (g_vdso_clock == nullptr || g_vdso_clock(clock, &time) != 0) {
    system_call(SYS_clock_gettime, clock, &time);
  }
  return time.tv_sec * 1000 * kMillisecond + time.tv_nsec;
}

}  // namespace

void Clock::start() {
  for (const link_map* map = first_object(); map != nullptr; map = map->l_next) {
    for (const char* name : {"__vdso_clock_gettime", "__kernel_clock_gettime"}) {
      const LoadedObject object(*map);
      if (void* address = object.address_of(object.find(name))) {
        g_vdso_clock = reinterpret_cast<decltype(g_vdso_clock)>(address);
        return;
      }
    }
  }
}

// A time namespace moves the monotonic clock, and leaves the time of day alone.
void Clock::align_with(const Header& header) {
  const Instant now = read_instant(read_kernel_clock);
  const Nanos offset = (now.since_1970 - header.start_unix_ns) - (now.monotonic - header.start_ns);
  const bool is_noise = offset + kMillisecond < 2 * kMillisecond;
  shared(g_clock_offset).store(is_noise ? 0 : offset, kRelaxed);
}

Nanos Clock::exact() {
  return read_kernel_clock(CLOCK_MONOTONIC) + shared(g_clock_offset).load(kRelaxed);
}

Nanos Clock::since_1970() { return read_kernel_clock(CLOCK_REALTIME); }

}  // namespace mw::profile
