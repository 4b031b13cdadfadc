// What one thread writes to the profile. Its entries have no other writer, so they need no atomics,
// but a signal handler must not come in while a call is under way.
#pragma once

#include "lib/observe/profile/stacks.hpp"

namespace mw::profile {

// One budget each, so that the many short events leave samples for the few long ones.
enum class Moment : uint8_t { spin, park, idle, release, revocation, stall, count };

// A log that is not open counts its events as dropped. One that finds no room for its thread or for
// a tally still adds them to their lock.
class ThreadLog {
 public:
  void open(Ref process);

  Ref lock(const void* object, LockType type) {
    const uint32_t unloads = unloads_so_far();
    if (object != last_.object || type != last_.type || unloads != last_.unloads) [[unlikely]] {
      last_ = {object, type, unloads, find_lock(object, type)};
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
    uint32_t unloads = 0;
    Ref lock = 0;
    Ref short_waits = 0;
  };

  Ref process_ = 0;
  Ref thread_ = 0;
  Last last_;
};

}  // namespace mw::profile
