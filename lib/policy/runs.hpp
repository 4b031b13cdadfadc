// Threads that saturate a lock take turns at it.
//
// A lock is *in a run* while a thread takes it again the moment that it has left it. Breaking into
// a run gains nothing: the lock is no busier, and it and its data move between caches.
//
// But a thread that needs the lock just once must not wait for one that polls. So patience is only
// ever returned: a contender lets a run go on for a time that grows with the last run that it was
// allowed itself.
#pragma once

#include "futex/spin.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {

// One look at a lock of any kind. It is stale at once, and so only good for advice.
struct Glimpse {
  uint64_t trace;  // Anything that entries and exits change.
  bool free;
  ThreadRecord* owner;  // Null if it is not known.

  [[nodiscard]] bool owner_is_parked() const {
    return owner != nullptr && shared(owner->parked).load(kRelaxed);
  }
};

template <class L>
concept Watchable = requires(const L& lock) {
  { glimpse(lock) } -> std::same_as<Glimpse>;
};

// Watches a lock that had this trace. True if it is entered or left within that time.
bool changes_within(Nanos time, const Watchable auto& lock, uint64_t trace) {
  for (Spinner spinner(time, 0, 0); spinner.pause();) {
    if (glimpse(lock).trace != trace) {
      return true;
    }
  }
  return false;
}

// A look takes the lock's cache line from the runner, which needs about this long to get it back.
inline constexpr Nanos kGapInRun = 200;

bool is_in_a_run(const Watchable auto& lock) {
  const Glimpse seen = glimpse(lock);
  return seen.free && changes_within(kGapInRun, lock, seen.trace);
}

// Whether the thread comes from a run of its own that was long enough to be worth a park.
inline bool has_had_a_turn(const ThreadRecord& self) {
  return shared(self.patience).load(kRelaxed) >= 32 * kMicrosecond;
}

// Spins until the run ends, or the caller's patience does. Patience is a hint, so relaxed: a stale
// one makes one turn too long or too short.
void let_run_go_on(ThreadRecord& self, const Watchable auto& lock) {
  // Looks become rarer as a run goes on.
  constexpr Nanos kFirstLook = 250;
  constexpr Nanos kRarestLook = 8 * kMicrosecond;

  // From one look to the longest turn in three steps. Longer turns gained nothing measurable.
  constexpr Nanos kMostPatience = 50 * kMicrosecond;
  constexpr uint32_t kGrowth = 8;

  const Nanos patience = std::max(shared(self.patience).exchange(0, kRelaxed), kFirstLook);
  Nanos lasted = 0;
  ThreadRecord* runner = nullptr;
  for (Spinner spinner(patience, kFirstLook, kRarestLook); spinner.pause();) {
    const Glimpse seen = glimpse(lock);
    if ((seen.free && !changes_within(kGapInRun, lock, seen.trace)) || seen.owner_is_parked()) {
      break;
    }
    lasted = spinner.elapsed();
    runner = seen.owner != nullptr ? seen.owner : runner;
  }
  if (runner != nullptr) {
    shared(runner->patience).store(std::min(kGrowth * lasted, kMostPatience), kRelaxed);
  }
}

}  // namespace mw
