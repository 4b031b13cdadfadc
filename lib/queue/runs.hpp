// Threads that saturate a lock take turns at it.
//
// A lock is *in a run* while a thread takes it again the moment that it has left it. Breaking into
// a run gains nothing: the lock is no busier, and it and its data move between caches.
//
// But a thread that needs the lock just once must not wait for one that polls. So patience is only
// ever returned: a contender lets a run go on for a time that grows with the last run that it was
// allowed itself.
//
// A mutex that is released by a plain store is hardly ever seen free during a run. So a contender
// whose patience is over *knocks*, and the next thread that comes to the free mutex stands back for
// a moment. That thread learns from it that it is a *runner*, until it has to knock itself.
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

// Looks at a lock have to be rare, but its runner's record is not written until the run is over.
inline bool pause_for(const ThreadRecord* runner, Spinner& spinner) {
  runner = policy::has_many_cpus() ? nullptr : runner;
  return !policy::has_spun_enough(spinner.elapsed()) && spinner.pause_unless([=] {
    return runner != nullptr && load_hint(runner->awaits_signal);
  });
}

// Patience is a hint, so relaxed: a stale one makes one turn too long or too short.
inline Nanos patience_of(const ThreadRecord& self) {
  return policy::patience(load_hint(self.patience), load_hint(self.is_runner));
}

// Spins until the run ends, or the caller's patience does.
void let_run_go_on(ThreadRecord& self, const Watchable auto& lock) {
  Nanos lasted = 0;
  ThreadRecord* runner = nullptr;
  Spinner spinner = policy::patient_spinner(patience_of(self));
  store_hint(self.patience, 0);
  while (pause_for(runner, spinner)) {
    const Glimpse seen = glimpse(lock);
    if ((seen.free && !changes_within(policy::gap_that_ends_run(), lock, seen.trace)) ||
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
// `watches_run` whether to stay. `try_enter` is told whether its patience is over.
SpinResult spin_to_enter(ThreadRecord& self, const Watchable auto& lock, int debt, bool patient,
                         auto watches_run, auto try_enter) {
  const ThreadRecord* owner = nullptr;
  for (Spinner spinner = policy::spinner(policy::Spin::to_enter, debt);
       pause_for(owner, spinner);) {
    if (patient && is_in_a_run(lock)) {
      if (!watches_run()) {
        return SpinResult::left_to_run;
      }
      patient = false;
      const policy::Spin next = policy::spin_after_run(patience_of(self));
      let_run_go_on(self, lock);
      spinner = policy::spinner(next, debt);
    }
    if (try_enter(policy::knocks(spinner.elapsed(), patient ? patience_of(self) : 0))) {
      return SpinResult::taken;
    }
    const Glimpse seen = glimpse(lock);
    if (seen.owner_is_parked()) {
      break;
    }
    owner = seen.owner;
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
