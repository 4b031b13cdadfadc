// Threads that saturate a lock take turns at it.
//
// A lock is *in a run* while a thread takes it again the moment that it has left it. Breaking into
// a run gains nothing: the lock is no busier, and it and its data move between caches.
//
// But a thread that needs the lock just once must not wait for one that polls. So patience is only
// ever returned: a contender lets a run go on for a time that grows with the last run that it was
// allowed itself.
#pragma once

#include "lib/policy/spinning.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {

// One look at a lock of any kind. It is stale at once, and so only good for advice.
struct Glimpse {
  uint64_t trace;  // Anything that entries and exits change.
  bool free;
  ThreadRecord* owner;  // Null if it is not known.

  [[nodiscard]] bool owner_is_parked() const {
    return owner != nullptr && load_hint(owner->parked);
  }
};

template <class L>
concept Watchable = requires(const L& lock) {
  { glimpse(lock) } -> std::same_as<Glimpse>;
};

// Watches a lock that had this trace. True if it is entered or left within that time.
bool changes_during(Spinner spinner, const Watchable auto& lock, uint64_t trace) {
  while (spinner.pause()) {
    if (glimpse(lock).trace != trace) {
      return true;
    }
  }
  return false;
}

bool changes_within(Nanos time, const Watchable auto& lock, uint64_t trace) {
  return changes_during({time, 0, 0}, lock, trace);
}

// For a free lock. It looks only now and then: looks in a row would fall into step with a thread
// that holds the lock for less time than a look takes, and each would find it free.
bool stays_idle(const Watchable auto& lock, uint64_t trace) {
  return !changes_during(policy::idleness_spinner(), lock, trace);
}

bool is_in_a_run(const Watchable auto& lock) {
  const Glimpse seen = glimpse(lock);
  return seen.free && changes_within(policy::gap_in_run(), lock, seen.trace);
}

// Spins until the run ends, or the caller's patience does. Patience is a hint, so relaxed: a stale
// one makes one turn too long or too short.
void let_run_go_on(ThreadRecord& self, const Watchable auto& lock) {
  Nanos lasted = 0;
  ThreadRecord* runner = nullptr;
  for (Spinner spinner = policy::patient_spinner(shared(self.patience).exchange(0, kRelaxed));
       spinner.pause();) {
    const Glimpse seen = glimpse(lock);
    if ((seen.free && !changes_within(policy::gap_in_run(), lock, seen.trace)) ||
        seen.owner_is_parked()) {
      break;
    }
    lasted = spinner.elapsed();
    runner = seen.owner != nullptr ? seen.owner : runner;
  }
  if (runner != nullptr) {
    store_hint(runner->patience, policy::patience_after(lasted));
  }
}

enum class SpinResult : uint8_t { taken, failed, left_to_run };

// A contender's spin, for which it has a seat. If it is patient and meets a run, it asks
// `watches_run` whether to stay.
SpinResult spin_to_enter(ThreadRecord& self, const Watchable auto& lock, int debt, bool patient,
                         auto watches_run, auto try_enter) {
  for (Spinner spinner = policy::spinner(policy::Spin::to_enter, debt); spinner.pause();) {
    if (patient && is_in_a_run(lock)) {
      if (!watches_run()) {
        return SpinResult::left_to_run;
      }
      patient = false;
      const policy::Spin next = policy::spin_after_run(load_hint(self.patience));
      let_run_go_on(self, lock);
      spinner = policy::spinner(next, debt);
    }
    if (try_enter()) {
      return SpinResult::taken;
    }
    if (glimpse(lock).owner_is_parked()) {
      break;
    }
  }
  return SpinResult::failed;
}

// For a lock that keeps its spin debt in a byte. That is a hint, for which any value is harmless.
inline void note_spin(uint8_t& debt, bool succeeded) {
  const int before = load_hint(debt);
  if (const int after = policy::next_spin_debt(before, succeeded); after != before) {
    store_hint(debt, after);
  }
}

}  // namespace mw
