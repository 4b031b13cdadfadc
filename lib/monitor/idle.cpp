// Each of these calls ends in one CAS on a word that shows the lock to be idle. So a thread that
// enters at the same moment either makes the call fail, or finds the new word; and of two
// collectors that forward one object, the second finds it marked. The *heir* is a word that no
// other thread knows yet. It gets the hash and age before that CAS, which publishes it.
#include "lib/monitor/idle.hpp"

#include <cerrno>

#include "lib/monitor/identity.hpp"
#include "lib/monitor/inflation.hpp"
#include "lib/monitor/revocation.hpp"

namespace mw {
namespace {

// Only true of the lock if its word is still `mark` afterwards.
bool looks_idle(Lock lock, MarkWord mark) {
  if (mark.is_biased()) {
    const ThreadRecord* owner = g_threads.find(mark.thread());
    return owner == nullptr || !is_recorded_at_home(*owner, lock);
  }
  return mark.is_vacant() ? g_monitors.items()[mark.monitor()].looks_unwanted()
                          : mark.is_unlocked();
}

// Whether another thread is in vacate_inflated(), which does not count as using the lock. An exit
// that deflates closes the monitor too, but the lock has an owner then.
bool is_being_vacated(MarkWord mark) {
  return mark.is_vacant() &&
         ObjectMonitor::is_closed(g_monitors.items()[mark.monitor()].load_cxq());
}

// A bias and the hints stay behind, as they tell of the threads that used the old address.
void bequeath(uint64_t* heir, uint32_t hash, unsigned age) {
  if (heir != nullptr) {
    const MarkWord header = hash != 0 ? MarkWord::hashed(hash) : MarkWord();
    shared(*heir).store(header.with_age(age).bits(), kRelaxed);
  }
}

// EAGAIN if the caller has to look again. A closed monitor keeps entrants from queueing, but not
// from taking the lock. Nor does it keep a hash from being offered without a change to the word, so
// a lock that has an heir gets its hash now.
int vacate_inflated(Lock lock, MarkWord mark, MarkWord next, uint64_t* heir) {
  const uint32_t hash = heir != nullptr ? identity_hash(current_thread(), lock) : 0;
  const MonitorGuard monitor(lock, mark);
  if (!monitor) {
    return EAGAIN;
  }
  if (!monitor->close()) {
    return EBUSY;
  }
  bequeath(heir, hash, mark.age());
  if (!lock.change(mark, next)) {
    monitor->undo_close();
    return EAGAIN;
  }
  monitor->free();
  events::deflate(lock.word);
  return 0;
}

// Replaces an idle lock's word by `next`. Another thread may be entering by its bias unseen, so
// that is revoked first.
int vacate(Lock lock, MarkWord next, uint64_t* heir) {
  BiasVeto veto(lock.word);
  for (MarkWord mark; !(mark = lock.load()).is_marked();) {
    if (!looks_idle(lock, mark) && !is_being_vacated(mark)) {
      if (lock.load() == mark) {
        return EBUSY;
      }
    } else if (mark.is_vacant()) {
      if (const int outcome = vacate_inflated(lock, mark, next, heir); outcome != EAGAIN) {
        return outcome;
      }
    } else if (mark.is_biased() && (t_self == nullptr || t_self->id != mark.thread())) {
      revoke(current_thread(), lock, mark, veto);
    } else {
      bequeath(heir, mark.hash(), mark.age());
      if (mark == next || lock.change(mark, next)) {
        return 0;
      }
    }
  }
  return ESTALE;
}

}  // namespace

bool is_idle(Lock lock) {
  for (MarkWord mark; looks_idle(lock, mark = lock.load());) {
    if (lock.load() == mark) {
      return true;
    }
  }
  return false;
}

bool reset(Lock lock) {
  int outcome = 0;
  while ((outcome = vacate(lock, MarkWord(), nullptr)) == ESTALE) {
    if (const MarkWord mark = lock.load(); mark.is_marked() && lock.change(mark, MarkWord())) {
      return true;
    }
  }
  return outcome == 0;
}

// Other threads may enter `to`, so it cannot be the heir, and needs a CAS of its own.
int move(Lock from, Lock to) {
  if (!is_idle(from)) {
    return from.load().is_marked() ? ESTALE : EBUSY;
  }
  uint64_t header = 0;
  if (const int error = reset(to) ? vacate(from, MarkWord(), &header) : EBUSY; error != 0) {
    return error;
  }
  if (vacate(to, MarkWord(header), nullptr) != 0) {
    vacate(from, MarkWord(header), nullptr);  // Gives the hash and age back.
    return EBUSY;
  }
  return 0;
}

int forward(Lock from, Lock to) { return vacate(from, MarkWord::marked(to.name()), to.word); }

}  // namespace mw
