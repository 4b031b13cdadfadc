#include "lib/monitor/awaiters.hpp"

#include <cerrno>
#include <utility>

#include "lib/monitor/inflation.hpp"
#include "lib/queue/parking.hpp"

namespace mw {
namespace {

ObjectMonitor::Awaiters& awaiters_of(Lock lock) { return monitor_of(lock.load()).awaiters; }

// The link that points to `target`, which is null for the end of the list.
Awaiter*& link_to(Awaiter*& first, const Awaiter* target) {
  Awaiter** link = &first;
  while (*link != target) {
    link = &(*link)->next;
  }
  return *link;
}

void mark_awaited(Lock lock, bool on) {
  MarkWord mark;
  do {
    mark = lock.load();
  } while (mark.is_awaited() != on && !lock.change(mark, mark.with_awaited(on)));
}

// True if the predicate holds and the awaiter has not given up. The caller must then unlink it and
// wake it. The predicate is another thread's code, so the caller's errno is kept from it.
bool signal_if_ready(ThreadRecord& self, const Awaiter& awaiter) {
  ObjectWaiter& waiter = awaiter.waiter;
  if (waiter.thread == self.id || waiter.load_state() != WaiterState::awaiting) {
    return false;
  }
  const int saved_errno = errno;
  const bool ready = awaiter.predicate.holds(self);
  errno = saved_errno;
  return ready && waiter.change(WaiterState::awaiting, WaiterState::signalled);
}

void unlink(ObjectMonitor::Awaiters& awaiters, const Awaiter& awaiter) {
  link_to(awaiters.first, &awaiter) = awaiter.next;
  if (awaiters.untested == &awaiter) {
    awaiters.untested = awaiter.next;
  }
}

}  // namespace

void add_awaiter(Lock lock, Awaiter& awaiter, Tenure tenure) {
  Awaiter*& first = awaiters_of(lock).first;
  Awaiter*& link = tenure == Tenure::woken_in_vain ? first : link_to(first, nullptr);
  awaiter.next = std::exchange(link, &awaiter);
  mark_awaited(lock, true);
}

void remove_awaiter(Lock lock, const Awaiter& awaiter) {
  ObjectMonitor::Awaiters& awaiters = awaiters_of(lock);
  if (awaiter.waiter.load_state() != WaiterState::signalled) {
    unlink(awaiters, awaiter);
  }
  awaiters.woken_at = 0;
}

// Only a thread that is found asleep is relied on. Any other may be stopped in a signal handler.
void wake_awaiter(ThreadRecord& self, Lock lock, Tenure tenure) {
  ObjectMonitor::Awaiters& awaiters = awaiters_of(lock);
  if (awaiters.first == nullptr) {
    mark_awaited(lock, false);
    return;
  }
  if (tenure == Tenure::may_have_changed_things) {
    awaiters.untested = awaiters.first;
  }
  if (awaiters.woken_at != 0 && policy::relies_on_successor(rough_now() - awaiters.woken_at)) {
    return;
  }
  awaiters.woken_at = 0;
  while (const Awaiter* awaiter = awaiters.untested) {
    awaiters.untested = awaiter->next;
    if (signal_if_ready(self, *awaiter)) {
      unlink(awaiters, *awaiter);
      if (unpark(awaiter->waiter)) {
        awaiters.woken_at = rough_now();
        return;
      }
    }
  }
}

}  // namespace mw
