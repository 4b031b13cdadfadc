#include "lib/monitor/inflation.hpp"

#include <utility>

#include "futex/spin.hpp"
#include "lib/base/options.hpp"
#include "lib/monitor/revocation.hpp"
#include "lib/thread/waiting.hpp"

namespace mw {
namespace {

// Replaces the word of a lock that `from` shows as owned. This is the release, and the last access.
bool release(ThreadRecord& self, Lock lock, MarkWord from, MarkWord to) {
  if (!lock.change(from, to)) {
    return false;
  }
  if (from.thread() != MarkWord::kNobody) {
    g_threads[from.thread()].count_unrecorded(self, -1);
  }
  return true;
}

// The monitor is closed, so nobody else can deflate the lock. The word can change even so: by its
// age, a request for attention, or another thread's spare unlock.
void deflate(ThreadRecord& self, Lock lock, ObjectMonitor& monitor) {
  MarkWord mark;
  do {
    mark = lock.load();
  } while (!release(self, lock, mark, mark.become(monitor.header)));
  monitor.free();
  events::deflate(lock.word);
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
  // A spare unlock by another thread can clear the record just as its thread is entering.
  const bool intact = (shared(record.object).load() & ~MW_INTERNAL_LEAVING) == lock.name();
  return intact ? &record : nullptr;
}

MarkWord displaced_by(const ThreadRecord& self, Lock lock, MarkWord thin) {
  const LockRecord* record = thin.is_converted() ? nullptr : record_of(lock, thin);
  return record != nullptr ? thin.become(MarkWord(shared(record->displaced).load(kRelaxed)))
                           : new_streak(self, thin.thread(), thin);
}

// Thin words recur, so nothing is read from the lock record before the CAS. After it the record
// cannot be freed except by settle().
Inflation inflate(ThreadRecord& self, Lock lock, MarkWord mark, MarkWord like) {
  ObjectMonitor* monitor = ObjectMonitor::allocate();
  if (monitor == nullptr) {
    return Inflation::no_memory;
  }
  monitor->word = lock.word;
  monitor->header = mark;
  monitor->recursions = mark.depth();
  shared(monitor->replaced).store(mark.is_thin() ? mark.bits() : 0);
  const ThreadId owner = mark.is_thin() ? mark.thread() : self.id;
  if (!lock.change(mark,
                   like.become(MarkWord::inflated(owner, monitor->handle)).with_attention(true))) {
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
      give_up_bias(self, lock, mark);
    } else if (inflate(self, lock, mark, mark) == Inflation::no_memory) {
      nap.take();
    }
  }
}

void copy_displaced(const ThreadRecord& self, Lock lock, ObjectMonitor& monitor) {
  if (monitor.header.is_thin()) {
    monitor.header = displaced_by(self, lock, monitor.header);
  }
}

void settle(ThreadRecord& self, Lock lock, ObjectMonitor& monitor) {
  const MarkWord thin(shared(monitor.replaced).load());
  if (!thin.is_thin()) {
    return;
  }
  copy_displaced(self, lock, monitor);
  if (!thin.is_unrecorded()) {
    g_threads[thin.thread()].count_unrecorded(self, 1);
  }
  shared(monitor.replaced).store(0);
  if (LockRecord* record = record_of(lock, thin)) {
    if (thin.thread() == self.id) {
      monitor.recursions = std::exchange(record->depth, 0);
      record->thin = 0;
    }
    cas(record->object, lock.name(), 0);  // Fails if its own thread is unlocking too.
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
bool release_inflated(ThreadRecord& self, Lock lock, MarkWord mark, bool yielding) {
  const events::Releasing releasing(lock.word, LockType::monitor);
  Successor successor;
  Rouser rouser(self.id);
  ObjectMonitor* closed = nullptr;
  {
    const MonitorGuard monitor(lock, mark);
    if (!monitor) {
      return false;
    }
    settle(self, lock, *monitor);
    mark = lock.load();
    if (mark.is_vacant() || !lock.change(mark, mark.with_attention(false))) {
      return false;
    }
    mark = mark.with_attention(false);
    successor = monitor->choose_successor(qmode_or(0), yielding, rouser);
    if (successor.granted) {
      hand_off(self, lock, successor.waiter->thread);
    } else if (option(Option::deflate) != 0 && monitor->close()) {
      closed = &*monitor;
    }
  }
  if (closed != nullptr) {
    deflate(self, lock, *closed);
    return true;
  }
  const bool released =
      successor.granted || release(self, lock, mark, mark.with_owner(MarkWord::kNobody));
  rouser.finish(released && !successor.granted);
  if (successor.waiter != nullptr) {
    other_cpus_are_active();  // Tells spinners of this CPU, even if its thread never has to wait.
    unpark(*successor.waiter);
  }
  return released;
}

}  // namespace mw
