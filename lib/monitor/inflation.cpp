#include "lib/monitor/inflation.hpp"

#include "futex/spin.hpp"
#include "lib/base/options.hpp"
#include "lib/monitor/revocation.hpp"
#include "lib/queue/parking.hpp"

namespace mw {
namespace {

// Replaces the word of a lock that `from` shows as owned. This is the release, and the last access.
bool release(ThreadRecord& self, Lock lock, MarkWord from, MarkWord to) {
  if (!lock.change(from, to)) {
    return false;
  }
  self.count_unrecorded(self, -1);
  return true;
}

MarkWord clear_attention(Lock lock) {
  for (;;) {
    const MarkWord mark = lock.load();
    if (!mark.needs_attention() || lock.change(mark, mark.with_attention(false))) {
      return mark.with_attention(false);
    }
  }
}

// The monitor is closed, so nobody else can deflate the lock. It can still be given a hash, which
// is not lost because the giver asks for attention afterwards.
void deflate(ThreadRecord& self, Lock lock, ObjectMonitor& monitor) {
  MarkWord mark;
  MarkWord header;
  do {
    mark = clear_attention(lock);
    const uint32_t hash = ObjectMonitor::hash_in(monitor.load_identity());
    header = hash != 0 ? MarkWord::hashed(hash) : MarkWord(monitor.header);
  } while (!release(self, lock, mark, mark.become(header)));
  monitor.free();
  events::deflate(lock.word);
}

void keep_header(ObjectMonitor& monitor, MarkWord unlocked) {
  monitor.header = unlocked.bits();
  if (unlocked.is_hashed()) {
    monitor.offer_hash(monitor.load_identity(), unlocked.hash());
  }
}

// Frees the lock record that a thin hold has kept since it was inflated. For the owner.
void free_replaced_record(ThreadRecord& self, Lock lock, ObjectMonitor& monitor) {
  const MarkWord thin(shared(monitor.replaced).load());
  if (!thin.is_thin()) {
    return;
  }
  keep_header(monitor, displaced_by(lock, thin));
  if (!thin.is_unrecorded()) {
    self.count_unrecorded(self, 1);
  }
  shared(monitor.replaced).store(0);
  if (LockRecord* record = record_of(lock, thin)) {
    free_record(*record);
  }
}

// The successor takes the queue lock before it acts on a grant, so it sees this done.
void hand_off(ThreadRecord& self, Lock lock, ThreadId to) {
  MarkWord mark;
  do {
    mark = lock.load();
  } while (!release(self, lock, mark, mark.with_owner(to).with_attention(true)));
  g_threads[to].count_unrecorded(self, 1);
  events::hand_off(lock.word);
}

// What an exit saw of the monitor when it chose.
struct Visit {
  ObjectMonitor::Cxq cxq;
  uint32_t requeues;
};

// The lock may be gone by now, and its monitor another's. A request that has come back has found
// the lock taken, so a later exit carries on: this one could go on posting it for ever.
void wake_until_one_responds(ObjectMonitor& monitor, Visit visit, Successor next) {
  while (!next.wake()) {
    monitor.forget_parent();
    const QueueLock::Guard guard(monitor.queue_lock);
    const ObjectMonitor::Cxq cxq = monitor.load_cxq();
    if (ObjectMonitor::is_closed(cxq) || !ObjectMonitor::is_same_opening(cxq, visit.cxq)) {
      return;
    }
    monitor.stop_relying_on(next.waiter);
    next = monitor.requeues() == visit.requeues ? monitor.choose_another(policy::monitor_qmode())
                                                : Successor{};
  }
}

}  // namespace

ObjectMonitor& monitor_of(MarkWord inflated) {
  ObjectMonitor& monitor = g_monitors.items()[inflated.monitor()];
  monitor.forget_parent();
  return monitor;
}

// A monitor is closed under its queue lock before it leaves its word. It can be reopened without
// that lock, so cxq is read first: open, and then named by the word, means attached.
MonitorGuard::MonitorGuard(Lock lock, MarkWord mark)
    : monitor_(monitor_of(mark)), guard_(monitor_.queue_lock) {
  const ObjectMonitor::Cxq cxq = monitor_.load_cxq();
  attached_ = !ObjectMonitor::is_closed(cxq) && lock.load().names_monitor(monitor_.handle);
}

LockRecord* record_of(Lock lock, MarkWord thin) {
  if (thin.is_unrecorded()) {
    return nullptr;
  }
  LockRecord& record = g_threads[thin.thread()].records[thin.slot()];
  // The lock's bytes may have been copied from elsewhere while it was held.
  const bool intact = read_note(record).lock == lock.name();
  return intact ? &record : nullptr;
}

// The CAS that made the word thin has published the displaced one.
MarkWord displaced_by(Lock lock, MarkWord thin) {
  const LockRecord* record = thin.is_converted() ? nullptr : record_of(lock, thin);
  return record != nullptr ? thin.become(MarkWord(shared(record->displaced).load(kRelaxed)))
                           : unlocked_after(thin.thread(), thin);
}

// Thin words recur, so nothing is read from the lock record before the CAS. After it the record
// cannot be freed except by free_replaced_record().
Inflation inflate(ThreadRecord& self, Lock lock, MarkWord mark) {
  ObjectMonitor* monitor = ObjectMonitor::allocate();
  if (monitor == nullptr) {
    return Inflation::no_memory;
  }
  monitor->word = lock.word;
  if (mark.is_unlocked()) {
    keep_header(*monitor, mark);
  }
  monitor->recursions = mark.depth();
  shared(monitor->replaced).store(mark.is_thin() ? mark.bits() : 0);
  const ThreadId owner = mark.is_thin() ? mark.thread() : self.id;
  if (!lock.change(mark,
                   mark.become(MarkWord::inflated(owner, monitor->handle)).with_attention(true))) {
    monitor->free();
    return Inflation::word_changed;
  }
  if (!mark.is_thin()) {
    self.count_unrecorded(self, 1);
  }
  events::inflate(lock.word);
  return Inflation::done;
}

MarkWord inflate_held(ThreadRecord& self, Lock lock) {
  for (Nap nap;;) {
    const MarkWord mark = lock.load();
    if (mark.is_inflated()) {
      return mark;
    }
    if (mark.is_biased()) {
      give_up_bias(lock, mark);
    } else if (inflate(self, lock, mark) == Inflation::no_memory) {
      nap.take();
    }
  }
}

bool ask_for_attention(Lock lock) {
  for (MarkWord mark; (mark = lock.load()).is_inflated() && !mark.is_vacant();) {
    if (mark.needs_attention() || lock.change(mark, mark.with_attention(true))) {
      return true;
    }
  }
  return false;
}

// No wake-up is lost, because an entrant first makes itself `queued` and then asks for attention,
// whereas this clears the request, then looks at the queues, and releases only if the request is
// still clear.
//
// A starved waiter is not given the lock, as it might then wait for a CPU while everyone waits for
// it. The lock is left free with the request for attention set, which reserves it for a moment.
void release_inflated(ThreadRecord& self, Lock lock, MarkWord mark, bool yielding) {
  const events::Releasing releasing(lock.word, LockType::monitor);
  ObjectMonitor& monitor = monitor_of(mark);
  const ObjectWaiter* not_asleep = nullptr;
  for (bool reserves = false;;) {
    Successor next;
    Visit visit{};
    bool closed = false;
    {
      const MonitorGuard guard(lock, mark);  // Attached, since the caller is the owner.
      visit = {monitor.load_cxq(), monitor.requeues()};
      free_replaced_record(self, lock, monitor);
      mark = clear_attention(lock);
      monitor.stop_relying_on(not_asleep);
      next = monitor.choose_successor(policy::monitor_qmode(), self.id, yielding);
      monitor.note_whether_wanted();
      if (next.kind == Successor::Kind::owner) {
        hand_off(self, lock, next.waiter->thread);
      } else {
        closed = option(Option::deflate) != 0 && monitor.close();
      }
    }
    if (closed) {
      deflate(self, lock, monitor);
      return;
    }
    reserves |= next.reserves;
    const MarkWord vacant = mark.with_owner(MarkWord::kNobody).with_attention(reserves);
    if (next.kind == Successor::Kind::owner || release(self, lock, mark, vacant)) {
      if (reserves) {
        events::hand_off(lock.word);
      }
      wake_until_one_responds(monitor, visit, next);
      return;
    }
    not_asleep = next.wake() ? nullptr : next.waiter;
  }
}

}  // namespace mw
