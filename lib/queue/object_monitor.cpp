#include "lib/queue/object_monitor.hpp"

#include "futex/fork.hpp"
#include "lib/thread/waiting.hpp"

namespace mw {
namespace {

// A hand-off leaves the lock idle while its new owner wakes up, so it has to be rare.
constexpr Nanos kHandOffInterval = kMillisecond;

// A successor that has neither entered nor parked again by now is not counted on any longer.
constexpr Nanos kSuccessorPatience = 2 * kMillisecond;

}  // namespace

constinit MonitorPool g_monitors;

ObjectMonitor* ObjectMonitor::allocate() {
  ObjectMonitor* monitor = g_monitors.take(current_node());
  if (monitor != nullptr) {
    monitor->handed_off_at_ = 0;
    monitor->reopen();
  }
  return monitor;
}

void ObjectMonitor::free() {
  word = nullptr;
  g_monitors.give_back(*this);
}

void ObjectMonitor::reopen() {
  wait_set = cxq_tail_ = entry_list_ = roused_ = {};
  successor_ = nullptr;
  turn.reset();
  shared(cxq_).store(with_head(load_cxq() + (Cxq{1} << 32), 0));
  shared(fork_generation_).store(fork_generation());
}

void ObjectMonitor::forget_parent() {
  if (shared(fork_generation_).load() != fork_generation()) [[unlikely]] {
    const QueueLock::Guard guard(queue_lock);
    if (shared(fork_generation_).load() != fork_generation()) {
      reopen();
    }
  }
}

bool ObjectMonitor::push(Cxq seen, ObjectWaiter& waiter) {
  waiter.next = g_waiters.items().find(static_cast<Handle>(seen));
  return cas(cxq_, seen, with_head(seen, waiter.handle));
}

void ObjectMonitor::gather() {
  if (static_cast<Handle>(load_cxq()) == 0) {
    return;
  }
  const auto newest = static_cast<Handle>(shared(cxq_).fetch_and(~Cxq{UINT32_MAX}));
  WaiterList arrivals;
  for (ObjectWaiter* waiter = &g_waiters.items()[newest]; waiter != nullptr;) {
    ObjectWaiter* older = waiter->next;
    arrivals.push_back(*waiter);
    waiter = older;
  }
  cxq_tail_.prepend(arrivals);
}

bool ObjectMonitor::has_entrants() {
  gather();
  sweep();
  return !cxq_tail_.empty() || !entry_list_.empty();
}

bool ObjectMonitor::is_unwanted() { return wait_set.empty() && roused_.empty() && !has_entrants(); }

bool ObjectMonitor::close() {
  const Cxq empty = with_head(load_cxq(), 0);
  return is_unwanted() && cas(cxq_, empty, with_head(empty, kClosed));
}

void ObjectMonitor::remove_entrant(ObjectWaiter& waiter) {
  gather();
  WaiterList& other = roused_.front() == &waiter ? roused_ : entry_list_;
  (cxq_tail_.front() == &waiter ? cxq_tail_ : other).remove(waiter);
  turn.served(waiter);
  if (successor_ == &waiter) {
    successor_ = nullptr;
  }
}

void ObjectMonitor::requeue(ObjectWaiter& waiter) {
  roused_.remove(waiter);
  entry_list_.push_front(waiter);
  shared(waiter.overtaken).store(true, kRelaxed);
  shared(waiter.state).store(WaiterState::queued);
}

// The flag comes second, so that a sweep which clears it finds the waiter abandoned. By then the
// monitor may serve another lock, which pays for one idle sweep.
bool ObjectMonitor::abandon(ObjectWaiter& waiter) {
  for (WaiterState state{}; (state = waiter.load_state()) != WaiterState::granted;) {
    if (waiter.change(state, WaiterState::abandoned)) {
      shared(has_abandoned_).store(true);
      return true;
    }
  }
  return false;
}

void ObjectMonitor::sweep() {
  if (!shared(has_abandoned_).load() || !shared(has_abandoned_).exchange(false)) {
    return;
  }
  gather();
  for (WaiterList* list : {&cxq_tail_, &entry_list_}) {
    while (ObjectWaiter* waiter = list->most_urgent(WaiterState::abandoned)) {
      remove_entrant(*waiter);
      g_waiters.give_back(*waiter);
    }
  }
}

template <class First>
ObjectWaiter* ObjectMonitor::next_in_order(int qmode, First next_of) {
  // Priorities are compared across both queues, so they are joined.
  const bool refill = priorities_matter() || next_of(entry_list_) == nullptr;
  if (qmode == 1 && refill) {
    entry_list_.append_reversed(cxq_tail_);
  } else if (qmode == 3 || (qmode == 0 && refill)) {
    entry_list_.append(cxq_tail_);
  } else if (qmode == 4 || (qmode == 2 && priorities_matter())) {
    entry_list_.prepend(cxq_tail_);
  }
  ObjectWaiter* newest = qmode == 2 ? next_of(cxq_tail_) : nullptr;
  return newest != nullptr ? newest : next_of(entry_list_);
}

ObjectWaiter* ObjectMonitor::next_to_wake(int qmode) {
  ObjectWaiter* first = next_in_order(
      qmode, [](const WaiterList& list) { return list.most_urgent(WaiterState::queued); });
  if (first == nullptr || !turn.postpones(*first)) {
    return first;
  }
  ObjectWaiter* nearby =
      next_in_order(qmode, [this](const WaiterList& list) { return turn.first_nearby(list); });
  return nearby != nullptr ? nearby : first;
}

bool ObjectMonitor::successor_is_awake(Nanos now) const {
  return successor_ != nullptr && successor_->load_state() == WaiterState::woken &&
         now - successor_woken_at_ < kSuccessorPatience;
}

bool ObjectMonitor::hand_off_is_due(const ObjectWaiter& waiter, Nanos now) const {
  const bool owed = shared(waiter.overtaken).load(kRelaxed) || turn.ends_with(waiter);
  return owed && !turn.postpones(waiter) && now - waiter.queued_at >= kHandOffInterval &&
         now - handed_off_at_ >= kHandOffInterval;
}

// Only a thread that is asleep in the kernel is relied on, to take the lock or to pass the wake-up
// on. Any other gets its permit at once, and the search goes on.
Successor ObjectMonitor::choose_successor(int qmode, bool yielding, Rouser& rouser) {
  if (!has_entrants()) {
    turn.reset();
    return {};
  }
  const Nanos now = Port::now();
  if (successor_is_awake(now)) {
    const bool granted = yielding && successor_->change(WaiterState::woken, WaiterState::granted);
    if (granted || !yielding) {
      return {granted ? successor_ : nullptr, granted};
    }
  }
  turn.pass(now);
  while (ObjectWaiter* waiter = next_to_wake(qmode)) {
    if (waiter->request != 0) {
      remove_entrant(*waiter);
      roused_.push_back(*waiter);
      shared(waiter->state).store(WaiterState::roused);
      rouser.rouse(*waiter, now);
      continue;
    }
    const bool asleep = waiter->parker.is_asleep();
    const bool grant =
        !rouser.found_starving() && (yielding || (asleep && hand_off_is_due(*waiter, now)));
    if (!waiter->change(WaiterState::queued, grant ? WaiterState::granted : WaiterState::woken)) {
      continue;
    }
    if (grant) {
      handed_off_at_ = now;
      return {waiter, true};
    }
    if (asleep) {
      successor_ = waiter;
      successor_woken_at_ = now;
      return {waiter, false};
    }
    unpark(*waiter);
  }
  return {};
}

void ObjectMonitor::enqueue(ObjectWaiter& waiter) {
  waiter.ticket = tickets_++;
  cxq_tail_.push_front(waiter);
}

// A waiter that does not answer gets one reservation, and no more until it has run.
WakeAdvice ObjectMonitor::advise_wake(int qmode) {
  if (!has_entrants()) {
    turn.reset();
    return {};
  }
  const Nanos now = Port::now();
  turn.pass(now);
  ObjectWaiter* waiter = next_to_wake(qmode);
  if (waiter == nullptr) {
    return {};
  }
  const bool reserve =
      hand_off_is_due(*waiter, now) && waiter->change(WaiterState::queued, WaiterState::granted);
  if (reserve) {
    handed_off_at_ = now;
  }
  return {waiter, waiter->futex_bit(), reserve};
}

bool ObjectMonitor::notify(ObjectWaiter& waiter, bool one_of_all) {
  if (!waiter.change(WaiterState::in_wait_set, WaiterState::queued)) {
    return false;
  }
  wait_set.remove(waiter);
  waiter.queued_at = Port::now();
  gather();
  (entry_list_.empty() && !one_of_all ? entry_list_ : cxq_tail_).push_front(waiter);
  return true;
}

}  // namespace mw
