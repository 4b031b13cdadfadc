#include "lib/uring/request.hpp"

#include "futex/spin.hpp"
#include "lib/monitor/entry.hpp"
#include "lib/monitor/wait_set.hpp"
#include "lib/queue/parking.hpp"

namespace mw {

constinit RequestPool g_requests;

bool Request::begin_wait() {
  ObjectWaiter* waiter = take_waiter(self, lock.word, WaiterState::in_wait_set);
  if (waiter == nullptr) {
    return false;
  }
  waiter->request = handle;
  is_wait = true;
  const MarkWord mark = inflate_held(self, lock);
  entrant.emplace(self, lock, monitor_of(mark), *waiter);
  depth = release_fully(self, lock, mark, waiter);
  return true;
}

// Here and below, the request's own waiter keeps the word inflated and the monitor attached.
bool Request::end_wait() {
  return MonitorGuard(lock, lock.load())->notify(*entrant->waiter(), /*one_of_all=*/false);
}

bool Request::try_enter() {
  if (entrant->try_enter_politely()) {
    return true;
  }
  if (holds(self, lock) || !policy::may_spin()) {
    return false;
  }
  for (Spinner spinner = policy::spinner(policy::Spin::for_request); spinner.pause();) {
    if (entrant->try_enter_politely()) {
      return true;
    }
  }
  return false;
}

Entrant::Step Request::enter_or_queue() {
  ObjectWaiter* waiter = entrant->waiter();
  if (waiter != nullptr && waiter->load_state() == WaiterState::posted) {
    MonitorGuard(lock, lock.load())->requeue(*waiter);
  }
  return entrant->enter_or_queue();
}

bool Request::pass_place_to(Request& heir) {
  ObjectWaiter* waiter = entrant->waiter();
  if (waiter == nullptr) {
    return false;
  }
  const MonitorGuard monitor(lock, lock.load());
  waiter->request = heir.handle;
  heir.entrant.emplace(self, lock, *monitor, *waiter);
  entrant.emplace(self, lock, handle);
  return true;
}

// No exit relies on a request, so there is no wake-up to pass on. But the waiter may be all that
// has kept the monitor from deflating, so some exit has to look at it: if there is no owner, ours.
void Request::leave_queue() {
  entrant->leave_queue();
  entrant->withdraw();
}

void Request::finish_wait() { restore_depth(self, lock, depth); }

}  // namespace mw
