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

// True if it was found asleep. Any other may be stopped in a signal handler, so nobody relies on
// it.
bool wake_if_ready(ThreadRecord& self, const Awaiter& awaiter) {
  ObjectWaiter& waiter = awaiter.waiter;
  return waiter.thread != self.id && waiter.load_state() == WaiterState::awaiting &&
         awaiter.predicate.holds(self) &&
         waiter.change(WaiterState::awaiting, WaiterState::signalled) && unpark(waiter);
}

}  // namespace

bool Predicate::holds(ThreadRecord& self) const {
  const int saved_errno = errno;
  const bool outer = std::exchange(self.in_predicate, true);
  const bool result = function(argument);
  self.in_predicate = outer;
  errno = saved_errno;
  return result;
}

void add_awaiter(Lock lock, Awaiter& awaiter, Tenure tenure) {
  Awaiter*& first = awaiters_of(lock).first;
  Awaiter*& link = tenure == Tenure::woken_in_vain ? first : link_to(first, nullptr);
  awaiter.next = std::exchange(link, &awaiter);
  mark_awaited(lock, true);
}

// The next release clears the word's bit, unless somebody awaits again by then.
void remove_awaiter(Lock lock, const Awaiter& awaiter) {
  ObjectMonitor::Awaiters& awaiters = awaiters_of(lock);
  link_to(awaiters.first, &awaiter) = awaiter.next;
  if (awaiters.untested == &awaiter) {
    awaiters.untested = awaiter.next;
  }
  awaiters.woken_at = 0;
}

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
    if (wake_if_ready(self, *awaiter)) {
      awaiters.woken_at = rough_now();
      return;
    }
  }
}

}  // namespace mw
