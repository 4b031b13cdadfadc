// Readers and writers that have to wait. They sleep on the lock's own word, so the kernel keeps
// them in order of priority.
#include "lib/queue/parking.hpp"

#include <cerrno>

#include "lib/queue/runs.hpp"
#include "lib/rwlock/call.hpp"

namespace mw {

bool RwLock::Call::change_and_wake(RwWord from, RwWord to) {
  const bool readers = !to.has(RwWord::kWriter) && to.admits_reader(preference_);
  const uint64_t due = to.bits() & ((readers ? RwWord::kReadersSleep : 0) |
                                    (to.interests_writer() ? RwWord::kWritersSleep : 0));
  const events::Releasing releasing(due != 0 ? &lock_ : nullptr, LockType::rwlock);
  if (!mw_internal_cas(&lock_.word_, from.bits(), to.without(due).bits())) {
    return false;
  }
  if ((due & RwWord::kReadersSleep) != 0) {
    futex::wake(futex_word(), futex::kEveryone, RwWord::kReadersSleep);
  }
  if ((due & RwWord::kWritersSleep) != 0) {
    futex::wake(futex_word(), 1, RwWord::kWritersSleep);
  }
  if (due != 0) {
    policy::note_running_cpu();
    events::unpark(&lock_);
  }
  return true;
}

template <class Try>
bool RwLock::Call::spin(Try attempt) {
  if (!policy::may_spin()) {
    return false;
  }
  const int debt = load_hint(lock_.spin_debt_);
  bool done = false;
  for (Spinner spinner = policy::spinner(policy::Spin::for_rwlock, debt);
       !done && spinner.pause();) {
    done = attempt();
  }
  note_spin(lock_.spin_debt_, done);
  return done;
}

bool RwLock::Call::sleep(RwWord flagged, uint64_t sleepers, Deadline deadline) {
  return park_on(self_, &lock_, futex_word(), flagged.low_half(), deadline, sleepers);
}

int RwLock::Call::wait_to_read(Deadline deadline) {
  events::Blocked blocked(self_, &lock_, BlockKind::read_lock);
  int outcome = EBUSY;
  if (spin([&] { return (outcome = count_reader(/*under_writer=*/false)) != EBUSY; })) {
    return outcome;
  }
  for (bool in_time = true;;) {
    outcome = outcome == EBUSY ? count_reader(/*under_writer=*/true) : outcome;
    const RwWord word = load();
    const bool counted = outcome == 0;
    if (counted ? !word.has(RwWord::kWriter) : outcome != EBUSY) {
      return outcome;
    }
    if (!in_time) {
      if (!counted || change(word, word.plus_readers(-1))) {
        blocked.ends_with(false);
        return ETIMEDOUT;
      }
    } else if ((counted || !word.admits_reader(preference_)) &&
               cas(lock_.word_, word.bits(), word.with(RwWord::kReadersSleep).bits())) {
      in_time = sleep(word.with(RwWord::kReadersSleep), RwWord::kReadersSleep, deadline);
    }
  }
}

// The flags come before each attempt, so that a published reader which it finds will see them. A
// wake-up goes to one writer, so one that has slept answers for the others.
bool RwLock::Call::sleep_until_written(Deadline deadline) {
  constexpr uint64_t kFlags = RwWord::kWriterWaits | RwWord::kWritersSleep;
  for (Nap nap;;) {
    const RwWord flagged = RwWord(shared(lock_.word_).fetch_or(kFlags)).with(kFlags);
    const Attempt attempt = try_write(RwWord::kWritersSleep);
    if (attempt == Attempt::done || deadline.has_passed()) {
      return attempt == Attempt::done;
    }
    if (attempt == Attempt::stalled) {
      nap.take();
    } else if (!sleep(flagged, RwWord::kWritersSleep, deadline)) {
      return false;
    }
    if (try_write(RwWord::kWritersSleep) == Attempt::done) {
      return true;
    }
  }
}

bool RwLock::Call::wait_to_write(Deadline deadline) {
  events::Blocked blocked(self_, &lock_, BlockKind::write_lock);
  const uint64_t waits = preference_ == Preference::readers ? 0 : RwWord::kWriterWaits;
  shared(lock_.waiting_writers_).fetch_add(1);
  if (waits != 0) {
    shared(lock_.word_).fetch_or(waits);
  }
  const bool entered =
      spin([&] { return try_write(0) == Attempt::done; }) || sleep_until_written(deadline);
  const bool last = shared(lock_.waiting_writers_).fetch_sub(1) == 1;
  if (entered && last && waits != 0) {
    shared(lock_.word_).fetch_and(~waits);  // One that arrives just now asks again when woken.
  } else if (!entered) {
    // The other writers ask again for what this takes back.
    update([](RwWord word) { return word.without(RwWord::kWriterWaits | RwWord::kWritersSleep); });
    futex::wake(futex_word(), futex::kEveryone, RwWord::kWritersSleep);
  }
  return blocked.ends_with(entered);
}

}  // namespace mw
