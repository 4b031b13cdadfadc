// The recording's CLOCK_MONOTONIC, for one thread. The end of a wait is read with the lock held, up
// to a million times a second, so between readings of the real clock this one follows the CPU's
// counter.
#pragma once

#include <ctime>

#include "arch/port.hpp"
#include "futex/clock.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::profile {

struct Instant {
  Nanos monotonic;
  Nanos since_1970;
};

// Both clocks at once: of a few tries, the one that was interrupted least.
template <class Read>
Instant read_instant(Read read) {
  Instant best{};
  Nanos shortest = UINT64_MAX;
  for (int i = 0; i < 3; ++i) {
    const Instant instant{read(CLOCK_MONOTONIC), read(CLOCK_REALTIME)};
    if (const Nanos taken = read(CLOCK_MONOTONIC) - instant.monotonic; taken < shortest) {
      shortest = taken;
      best = instant;
    }
  }
  return best;
}

// What to add to our monotonic clock to get the profile's. A time namespace or a reboot moves that
// clock, and leaves the time of day alone.
inline Nanos clock_offset(const Header& header, Instant now) {
  const Nanos offset = (now.since_1970 - header.start_unix_ns) - (now.monotonic - header.start_ns);
  return offset + kMillisecond < 2 * kMillisecond ? 0 : offset;  // So little is noise.
}

// For a profile that starts now.
template <class Read>
Header new_header(Source source, size_t capacity, Read read) {
  const Instant now = read_instant(read);
  Header header{};
  header.magic = kMagic;
  header.version = kVersion;
  header.start_unix_ns = now.since_1970;
  header.start_ns = now.monotonic;
  header.used = sizeof header;
  header.source = source;
  header.timeline = timeline_in(capacity);
  return header;
}

class Clock {
 public:
  // For each new process, which may be in another time namespace than the recording.
  static void align_with(const Header& header);

  static Nanos exact();
  static Nanos since_1970();

  // Can step back by a few nanoseconds.
  Nanos now() {
    const Nanos rough = rough_now() - rough_at_;
    return rough < kTrusted && rate_ != 0 ? exact_at_ + rough * rate_ / kUnitRate : synchronize();
  }

 private:
  static constexpr Nanos kTrusted = 100 * kMicrosecond;
  static constexpr uint64_t kUnitRate = 1 << 16;

  [[gnu::noinline]] Nanos synchronize() {
    const Nanos rough = rough_now();
    const Nanos time = exact();
    const Nanos interval = rough - rough_at_;
    const bool undisturbed = rough_now() - rough < kMicrosecond;
    if (undisturbed && interval >= kTrusted) {
      // Over a long interval the machine may have been suspended.
      rate_ = interval < 100 * kTrusted ? (time - exact_at_) * kUnitRate / interval : 0;
      rough_at_ = rough;
      exact_at_ = time;
    }
    return time;
  }

  Nanos rough_at_ = 0;
  Nanos exact_at_ = 0;
  uint64_t rate_ = 0;  // 0 while it is unknown.
};

}  // namespace mw::profile
