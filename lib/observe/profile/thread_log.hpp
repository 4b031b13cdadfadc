// What one thread writes to the profile. Its entries have no other writer, so they need no atomics,
// but a signal handler must not come in while a call is under way.
#pragma once

#include "lib/observe/profile/stacks.hpp"

namespace mw::profile {

// One budget each, so that the many short events leave samples for the few long ones.
enum class Moment : uint8_t { spin, park, idle, release, revocation, stall, count };

// A wait this long is worth its stack even if that has to be unwound with the lock held, and the
// room that is kept for an incident.
inline constexpr Nanos kStall = kMagnitudeFloorsNs.back();

// A log that is not open counts its events as dropped. One that finds no room for its thread or for
// a tally shares the tallies of the process's "other threads", or else adds to the lock's own sums.
class ThreadLog {
 public:
  void open(Ref process, Nanos time);

  Ref lock(const void* object, LockType type, Room room) {
    const uint32_t unloads = unloads_so_far();
    if (object != last_.object || type != last_.type || unloads != last_.unloads || last_.lock == 0)
        [[unlikely]] {
      last_ = {object, type, unloads, find_lock(object, type, room)};
    }
    return last_.lock;
  }

  [[nodiscard]] bool has_just_seen(const void* object) const { return object == last_.object; }
  void forget_last_lock() { last_ = {}; }

  // The caller's stack, if the budget allows.
  [[nodiscard]] Ref sample(Moment moment, Ref lock, Nanos time, Room room = Room::site) const;

  void show_parked(const Wait& wait, bool is_idle) const;
  void add_time_asleep(Nanos duration) const;

  void add(Role role, const Wait& event, Nanos duration);

 private:
  [[nodiscard]] Ref find_lock(const void* object, LockType type, Room room) const;
  [[nodiscard]] Ref other_threads() const;
  void add_in_full(Role role, Wait event, Nanos duration);

  // A hot lock mostly sees one short, unsampled wait after another.
  struct Last {
    const void* object = nullptr;
    LockType type{};
    uint32_t unloads = 0;
    Ref lock = 0;
    Ref short_waits = 0;
  };

  Ref process_ = 0;
  Ref thread_ = 0;
  Last last_;
};

// For sums that every thread updates.
void add_shared(Sums& sums, Nanos duration, uint32_t count = 1);

}  // namespace mw::profile
