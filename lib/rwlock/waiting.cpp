// Readers and writers that have to wait. They sleep on the lock's own word, so the kernel keeps
// them in order of priority.
#include <cerrno>
#include <utility>

#include "futex/cleanup.hpp"
#include "lib/policy/succession.hpp"
#include "lib/queue/parking.hpp"
#include "lib/queue/seats.hpp"
#include "lib/rwlock/call.hpp"

namespace mw {

bool RwLock::Call::change_and_wake(RwWord from, RwWord to) {
  const bool is_their_turn = takes_turns() && from.has(RwWord::kWriter);
  const bool readers = !to.has(RwWord::kWriter) && (to.admits_reader(preference_) || is_their_turn);
  const uint64_t due = to.bits() & ((readers ? RwWord::kReadersSleep : 0) |
                                    (to.interests_writer() ? RwWord::kWritersSleep : 0));
  const events::Releasing releasing(due != 0 ? &lock_ : nullptr, LockType::rwlock);
  // Where readers are preferred they have counted themselves already, which keeps writers out.
  const bool readers_are_due =
      (due & RwWord::kReadersSleep) != 0 && to.readers() == 0 && !takes_turns();
  to = to.without(due).with(readers_are_due ? RwWord::kReadersDue : 0);
  if (!mw_internal_cas(&lock_.word_, from.bits(), to.bits())) {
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

// Readers whose CASes keep colliding do little but lock, and are quicker one at a time. Many would
// collide by chance too often for that to be a sign.
void RwLock::Call::keep_away() {
  if (!policy::has_many_cpus() && policy::may_spin()) {
    policy::rwlock_spinner(0).pause();
    policy::note_rwlock_spin();
  }
}

template <class Try>
bool RwLock::Call::spin(uint32_t writers_ahead, Try attempt) {
  Lease seat;
  if (!policy::spins_for_rwlock(load().has_sleepers(), writers_ahead) ||
      !Seating(&lock_).take_seat(seat, Standing::newcomer)) {
    return false;
  }
  const int debt = load_hint(lock_.spin_debt_);
  bool done = false;
  for (Spinner spinner = policy::rwlock_spinner(debt);
       !done && !policy::has_spun_enough(spinner.elapsed()) && spinner.pause();) {
    done = attempt();
  }
  note_spin(lock_.spin_debt_, done);
  policy::note_rwlock_spin();
  return done;
}

bool RwLock::Call::sleep(RwWord flagged, uint64_t sleepers, Deadline deadline) {
  return park_on(self_, &lock_, futex_word(), flagged.low_half(), deadline, sleepers);
}

// Returns what `wait` does: whether it has the lock. If the thread jumps out of it, or is cancelled
// there, `abandon` takes back what it has asked for.
template <class Wait, class Abandon>
bool RwLock::Call::block(BlockKind kind, Wait wait, Abandon abandon) {
  events::Blocked blocked(self_, &lock_, kind);
  auto leave = [&] {
    store_hint(self_.parked, false);
    abandon();
    blocked.ends_with(false);
    blocked.finish();
  };
  const auto clean_up = [](void* function) { (*static_cast<decltype(leave)*>(function))(); };
  return blocked.ends_with(with_cleanup(clean_up, &leave, wait));
}

// Where readers are preferred, one counts itself while the writer is still there.
int RwLock::Call::spin_and_sleep_to_read(Deadline deadline, bool& counted) {
  int outcome = EBUSY;
  if (spin(load_hint(lock_.waiting_writers_),
           [&] { return (outcome = count_reader(/*under_writer=*/false)) != EBUSY; })) {
    return outcome;
  }
  for (bool in_time = true;;) {
    outcome = outcome == EBUSY ? count_reader(/*under_writer=*/true) : outcome;
    const RwWord word = load();
    counted = outcome == 0;
    if (counted ? !word.has(RwWord::kWriter) : outcome != EBUSY) {
      return outcome;
    }
    if (!in_time) {
      if (!std::exchange(counted, false) || change(word, word.plus_readers(-1))) {
        return ETIMEDOUT;
      }
    } else if ((counted || !word.admits_reader(preference_)) &&
               cas(lock_.word_, word.bits(), word.with(RwWord::kReadersSleep).bits())) {
      in_time = sleep(word.with(RwWord::kReadersSleep), RwWord::kReadersSleep, deadline);
      overtakes_ = takes_turns();  // It has let a writer go first, and need not again.
    }
  }
}

int RwLock::Call::wait_to_read(Deadline deadline) {
  bool counted = false;
  int outcome = 0;
  block(
      BlockKind::read_lock,
      [&] { return (outcome = spin_and_sleep_to_read(deadline, counted)) == 0; },
      [&] { update([&](RwWord word) { return word.plus_readers(counted ? -1 : 0); }); });
  return outcome;
}

// Without this, a writer that comes straight back would always have the lock before they are awake.
void RwLock::Call::let_others_in(Deadline deadline) const {
  const Nanos start = rough_now();
  for (Nap nap; load().has(RwWord::kReadersDue | RwWord::kWriterDue) && !deadline.has_passed() &&
                policy::honours_reservation(rough_now() - start, /*for_request=*/false);) {
    nap.take();
  }
}

// The flags are set before each attempt, so that a published reader which it finds will see them. A
// wake-up clears the sleepers' flag but goes to one writer, which must set it again for the others.
bool RwLock::Call::sleep_until_written(Deadline deadline) {
  const uint64_t for_others = RwWord::kWritersSleep | (takes_turns() ? RwWord::kWriterWaits : 0);
  const Nanos start = takes_turns() ? rough_now() : 0;
  const auto has_starved = [=] {
    const Nanos waited = rough_now() - start;
    return policy::hands_off(waited, waited);
  };
  for (Nap nap;;) {
    const uint64_t flags = RwWord::kWriterWaits | RwWord::kWritersSleep |
                           (takes_turns() && has_starved() ? RwWord::kWriterDue : 0);
    const RwWord flagged = RwWord(shared(lock_.word_).fetch_or(flags)).with(flags);
    const Attempt attempt = try_write(for_others);
    if (attempt == Attempt::done || deadline.has_passed()) {
      return attempt == Attempt::done;
    }
    if (attempt == Attempt::stalled) {
      nap.take();
    } else if (!sleep(flagged, RwWord::kWritersSleep, deadline)) {
      return false;
    }
    if (try_write(for_others) == Attempt::done) {
      return true;
    }
  }
}

// For the last waiting writer, which has the lock now. False if it may have wiped out the flag of
// one that has just arrived, and so must wake that one to set it again. The unlock would do that
// too late where turns are taken: readers may come next, and others could join them for ever.
bool RwLock::Call::stop_holding_readers_back() {
  if (preference_ != Preference::readers) {
    shared(lock_.word_).fetch_and(~RwWord::kWriterWaits);
  }
  return !takes_turns() || shared(lock_.waiting_writers_).load() == 0;
}

void RwLock::Call::stop_waiting_to_write(bool entered) {
  const bool last = shared(lock_.waiting_writers_).fetch_sub(1) == 1;
  if (entered && (!last || stop_holding_readers_back())) {
    return;
  }
  // Other writers may be relying on this one. Whichever is woken sets these flags again.
  const uint64_t claim = last || preference_ == Preference::readers ? RwWord::kWriterWaits : 0;
  const uint64_t hint = takes_turns() ? RwWord::kWriterDue : 0;
  update([=](RwWord word) { return word.without(claim | hint | RwWord::kWritersSleep); });
  futex::wake(futex_word(), last ? futex::kEveryone : 1, RwWord::kWritersSleep);
}

bool RwLock::Call::wait_to_write(Deadline deadline) {
  shared(lock_.waiting_writers_).fetch_add(1);
  const auto wait = [&] {
    if (takes_turns() ? load().may_be_read() : preference_ != Preference::readers) {
      shared(lock_.word_).fetch_or(RwWord::kWriterWaits);
    }
    return spin(/*writers_ahead=*/0, [&] { return try_write(0) == Attempt::done; }) ||
           sleep_until_written(deadline);
  };
  const bool entered = block(BlockKind::write_lock, wait, [&] { stop_waiting_to_write(false); });
  stop_waiting_to_write(entered);
  return entered;
}

}  // namespace mw
