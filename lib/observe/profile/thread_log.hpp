// What one thread writes to the profile. Its entries have no other writer, so they need no atomics,
// but a signal handler must not come in while a call is under way.
#pragma once

#include "lib/observe/profile/arena.hpp"

namespace mw::profile {

// One budget each, so that the many short events leave samples for the few long ones.
enum class Moment : uint8_t { spin, park, idle, release, revocation, stall, count };

// A log that is not open, or has no room, counts its events as dropped.
class ThreadLog {
 public:
  void open(Ref process);

  Ref lock(const void* object, LockType type) {
    if (object != last_.object || type != last_.type) [[unlikely]] {
      last_ = {object, type, find_lock(object, type)};
    }
    return last_.lock;
  }

  // The caller's stack, if the budget allows.
  [[nodiscard]] Ref sample(Moment moment, Ref lock, Nanos time) const;

  void show_parked(const Wait& wait) const;

  void add(Role role, const Wait& event, Nanos duration);

 private:
  [[nodiscard]] Ref find_lock(const void* object, LockType type) const;
  [[nodiscard]] Ref find_tally(Role role, const Wait& event, uint32_t magnitude) const;
  void add_in_full(Role role, Wait event, Nanos duration);

  // A hot lock mostly sees one short, unsampled wait after another.
  struct Last {
    const void* object = nullptr;
    LockType type{};
    Ref lock = 0;
    Ref short_waits = 0;
  };

  Ref process_ = 0;
  Ref thread_ = 0;
  Last last_;
};

}  // namespace mw::profile
