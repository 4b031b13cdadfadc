// Everything here belongs to one thread. A signal handler that locks can spoil a sample, no more.
#include "lib/observe/meter.hpp"

#include "futex/clock.hpp"
#include "lib/observe/alias.hpp"
#include "lib/observe/profile/arena.hpp"

namespace mw::meter {
namespace {

constexpr Nanos kUsualInterval = 200 * kMicrosecond;
constexpr uint32_t kLongestPeriod = 1024;

// A hold that outlasts so many releases is given up, as it keeps them all off the fast paths.
constexpr uint32_t kMostReleases = 100'000;

struct Hold {
  Subject lock;
  Nanos since;  // Not by the rough clock, whose rate may be off by half.
  uint32_t weight;
};

struct Meter {
  Nanos last_sample = 0;
  uint32_t period = 0;  // The mean of the counts.
  uint32_t count = 0;   // From which it is counting down.
  uint32_t weight = 0;  // Of the sample that is being taken.
  uint32_t next_hold = 0;
  std::array<Hold, 4> holds{};
};

constinit thread_local Meter t_meter;

// The period grows slowly, so that a short burst is counted closely too. Each count is drawn by
// chance, or it could fall into step with a loop over several locks.
uint32_t next_count(Meter& meter) {
  const Nanos now = rough_now();
  const Nanos interval = now - std::exchange(meter.last_sample, now);
  meter.period = interval < 2 * kUsualInterval
                     ? std::min(meter.period + (interval < kUsualInterval ? 1 : 0), kLongestPeriod)
                     : meter.period * 2 * kUsualInterval / interval;
  meter.period = std::max(meter.period, 1U);
  return 1 + ((profile::key_of(now) >> 32) * (2 * meter.period - 1) >> 32);
}

}  // namespace

constinit thread_local uint32_t t_releases_to_watch = 0;

// A command that opens a window may lose a race with the last store. It repeats its own.
bool before_sample(ThreadRecord& self, Subject lock) {
  if (profile::is_recording()) {
    profile::note_use(known_as(lock.object), lock.type);
  }
  choose_monitor_paths();
  if (!profile::is_recording()) {
    t_meter = {};
    self.until_metered = 1;
    self.detour = ThreadRecord::kNoDetour;
    return false;
  }
  t_meter.weight = std::max(t_meter.count, 1U);
  t_meter.count = next_count(t_meter);
  self.until_metered = static_cast<int32_t>(t_meter.count);
  self.detour = ThreadRecord::kDetour;
  return true;
}

void after_sample(Subject lock, bool is_outermost) {
  profile::add_acquisitions(known_as(lock.object), lock.type, t_meter.weight);
  if (is_outermost) {
    auto& holds = t_meter.holds;
    auto* hold = std::ranges::find_if(holds, [&](const Hold& other) {
      return other.lock.object == lock.object || other.lock.object == nullptr;
    });
    hold = hold != holds.end() ? hold : &holds[t_meter.next_hold++ % holds.size()];
    t_releases_to_watch = kMostReleases;
    *hold = {lock, read_clock(CLOCK_MONOTONIC), t_meter.weight};
  }
}

bool before_release(const void* object) {
  if (!is_timing()) {
    return false;
  }
  bool any = false;
  for (Hold& hold : t_meter.holds) {
    if (hold.lock.object == object && object != nullptr && profile::is_recording()) {
      const Nanos now = read_clock(CLOCK_MONOTONIC);
      profile::add_hold(known_as(object), hold.lock.type, now - std::min(now, hold.since),
                        hold.weight);
    }
    if (hold.lock.object == object || t_releases_to_watch == 1) {
      hold = {};
    }
    any = any || hold.lock.object != nullptr;
  }
  t_releases_to_watch = any ? t_releases_to_watch - 1 : 0;
  return any;
}

void choose_monitor_paths() {
  mw_internal_thread_v1 = may_inline() && !profile::is_recording() ? t_self : nullptr;
}

}  // namespace mw::meter
