#include "lib/monitor/entry.hpp"

#include <cerrno>

#include "lib/monitor/awaiters.hpp"
#include "lib/monitor/depth.hpp"
#include "lib/monitor/entrant.hpp"
#include "lib/monitor/inflated_path.hpp"
#include "lib/monitor/observed.hpp"
#include "lib/monitor/revocation.hpp"
#include "lib/observe/events.hpp"

namespace mw {
namespace {

bool holds(const ThreadRecord& self, Lock lock, MarkWord mark) {
  return !mark.is_unlocked() && mark.thread() == self.id &&
         (!mark.is_biased() || is_recorded_at_home(self, lock));
}

// Whether a revoker saw the record that this call published, and so made the caller the owner. An
// older hold would have kept the record occupied.
bool was_granted(const ThreadRecord& self, MarkWord mark) {
  if (mark.thread() == self.id && mark.is_inflated()) {
    mark = MarkWord(shared(monitor_of(mark).replaced).load());
  }
  return mark.thread() == self.id && mark.is_converted();
}

// True if the published record turns into a hold. Otherwise the word is no longer biased to the
// caller, so no revoker can act on the record, and it is withdrawn.
bool keep_published(ThreadRecord& self, Lock lock) {
  MarkWord mark;
  while ((mark = lock.load()).is_biased() && mark.thread() == self.id) {
    const Token token = self.bias();
    const bool renews = !mark.is_hashed_bias() && may_bias(token, lock, mark);
    if (renews ? lock.change(mark, mark.become(MarkWord::biased(token)))
               : give_up_bias(lock, mark)) {
      return true;
    }
  }
  if (was_granted(self, mark)) {
    return true;
  }
  free_record(self.home(lock.word));
  return false;
}

// Adds 1 or -1 to the caller's entries beyond the first. False if they would be out of range.
bool change_depth(ThreadRecord& self, Lock lock, int change) {
  const uint32_t depth = depth_of(self, lock) + change;
  if (depth < MW_INTERNAL_MAX_DEPTH) {
    set_depth(self, lock, depth);
  }
  return depth < MW_INTERNAL_MAX_DEPTH;
}

// Finishes what the fast path began, or enters again. EBUSY if it has yet to get the lock.
int enter_if_own(ThreadRecord& self, Lock lock, bool published) {
  self.safepoint.poll();
  if (published && keep_published(self, lock)) {
    return 0;
  }
  const MarkWord mark = lock.load();
  if (holds(self, lock, mark)) {
    return change_depth(self, lock, 1) ? 0 : EAGAIN;
  }
  if (is_recorded_at_home(self, lock)) {
    free_record(self.home(lock.word));  // The lock's memory was abandoned, and has been reused.
  }
  return mark.is_marked() ? ESTALE : EBUSY;
}

bool release_thin(ThreadRecord& self, Lock lock, MarkWord mark) {
  LockRecord* record = record_of(lock, mark);
  if (!lock.change(mark, displaced_by(lock, mark))) {
    return false;
  }
  if (record != nullptr) {
    free_record(*record);
  } else if (mark.is_unrecorded()) {
    self.count_unrecorded(self, -1);
  }
  return true;
}

// One attempt to release a lock that the caller holds at depth 1.
bool try_release(ThreadRecord& self, Lock lock) {
  const MarkWord mark = lock.load();
  if (mark.is_biased()) {
    give_up_bias(lock, mark);
    return false;
  }
  if (mark.is_thin()) {
    return release_thin(self, lock, mark);
  }
  if (mark.needs_attention()) {
    release_inflated(self, lock, mark);
    return true;
  }
  const bool released = lock.change(mark, mark.with_owner(MarkWord::kNobody));
  self.count_unrecorded(self, released ? -1 : 0);
  return released;
}

// Why an entrant gave up. A collector may have forwarded the lock since the call began.
int refusal(Lock lock, int otherwise) { return lock.load().is_marked() ? ESTALE : otherwise; }

[[gnu::noinline]] int enter_in_full(Lock lock, bool published, Deadline deadline) {
  ThreadRecord& self = current_thread();
  if (const int outcome = enter_if_own(self, lock, published); outcome != EBUSY) {
    return outcome;
  }
  Entrant entrant(self, lock);
  if (entrant.arrive()) {
    return 0;
  }
  if (deadline.is_valid() && !deadline.has_passed()) {
    const bool entered = entrant.enter(deadline);
    Seating::note_entry();
    return entered ? 0 : deadline.time == nullptr ? ESTALE : refusal(lock, ETIMEDOUT);
  }
  return entrant.try_enter() ? 0 : refusal(lock, deadline.is_valid() ? ETIMEDOUT : EINVAL);
}

// Observers have heard of the release already, but predicates run under the lock. So to them the
// thread takes it back for a moment, by a try, which makes no order with other locks that it holds.
[[gnu::noinline]] void wake_awaiter_at_exit(ThreadRecord& self, Lock lock) {
  observe_resume(lock, /*may_give_up=*/true);
  wake_awaiter(self, lock);
  observe_suspend(lock);
}

[[gnu::noinline]] int exit_in_full(Lock lock) {
  ThreadRecord& self = current_thread();
  self.safepoint.poll();
  if (!holds(self, lock, lock.load())) {
    return EPERM;
  }
  if (change_depth(self, lock, -1)) {
    return 0;
  }
  if (lock.load().is_awaited()) {
    wake_awaiter_at_exit(self, lock);
  }
  while (!try_release(self, lock)) {
  }
  return 0;
}

}  // namespace

int enter_slow(Lock lock, bool published, Deadline deadline) {
  return published && enter_vacant(*attached_thread(), lock.word)
             ? 0
             : enter_in_full(lock, published, deadline);
}

int try_enter_slow(Lock lock, bool published) {
  if (published && enter_vacant(*attached_thread(), lock.word)) {
    return 0;
  }
  ThreadRecord& self = current_thread();
  if (const int outcome = enter_if_own(self, lock, published); outcome != EBUSY) {
    return outcome;
  }
  return Entrant(self, lock).try_enter() ? 0 : refusal(lock, EBUSY);
}

int exit_slow(Lock lock) {
  return exit_unattended(attached_thread(), lock.word) ? 0 : exit_in_full(lock);
}

bool holds(const ThreadRecord& self, Lock lock) { return holds(self, lock, lock.load()); }

}  // namespace mw
