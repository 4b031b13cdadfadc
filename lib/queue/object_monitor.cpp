#include "lib/queue/object_monitor.hpp"

#include <utility>

#include "futex/fork.hpp"
#include "lib/policy/spinning.hpp"
#include "lib/queue/parking.hpp"

namespace mw {

constinit MonitorPool g_monitors;
constinit const LoopCalls* g_loop_calls = nullptr;

bool Successor::wake() const {
  if (loop != nullptr) {
    shared(g_loop_calls).load()->wake(loop);
  }
  if (kind == Kind::nobody || kind == Kind::request) {
    return kind == Kind::nobody;
  }
  policy::note_running_cpu();
  return unpark(*waiter) || kind == Kind::owner;
}

ObjectMonitor* ObjectMonitor::allocate() {
  ObjectMonitor* monitor = g_monitors.take(current_node());
  if (monitor != nullptr) {
    monitor->handed_off_at_ = 0;
    // Comes before the opening, for a thread that reads cxq and then this.
    shared(monitor->identity_).store((monitor->load_identity() | UINT32_MAX) + 1, kRelaxed);
    monitor->reopen();
  }
  return monitor;
}

void ObjectMonitor::free() {
  word = nullptr;
  g_monitors.give_back(*this);
}

void ObjectMonitor::reopen() {
  wait_set = cxq_tail_ = entry_list_ = posted_ = {};
  awaiters = {};
  successor_ = nullptr;
  turn.reset();
  shared(is_wanted_).store(false, kRelaxed);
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

void ObjectMonitor::offer_hash(Identity seen, uint32_t hash) {
  if (hash_in(seen) == 0) {
    cas(identity_, seen, seen | hash);
  }
}

bool ObjectMonitor::looks_unwanted() const {
  return shared(fork_generation_).load() != fork_generation() ||
         (static_cast<Handle>(load_cxq()) == 0 && !shared(is_wanted_).load());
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

bool ObjectMonitor::is_unwanted() { return wait_set.empty() && posted_.empty() && !has_entrants(); }

bool ObjectMonitor::close() {
  const Cxq empty = with_head(load_cxq(), 0);
  return is_unwanted() && cas(cxq_, empty, with_head(empty, kClosed));
}

void ObjectMonitor::undo_close() { shared(cxq_).store(with_head(load_cxq(), 0)); }

// The release of the lock publishes it.
void ObjectMonitor::note_whether_wanted() { shared(is_wanted_).store(!is_unwanted(), kRelaxed); }

void ObjectMonitor::remove_entrant(ObjectWaiter& waiter) {
  gather();
  WaiterList& other = posted_.front() == &waiter ? posted_ : entry_list_;
  (cxq_tail_.front() == &waiter ? cxq_tail_ : other).remove(waiter);
  turn.served(waiter);
  if (successor_ == &waiter) {
    successor_ = nullptr;
  }
}

void ObjectMonitor::requeue(ObjectWaiter& waiter) {
  ++requeues_;
  posted_.remove(waiter);
  entry_list_.push_front(waiter);
  store_hint(waiter.overtaken, true);
  waiter.become(WaiterState::queued);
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
    for (ObjectWaiter* next = list->front(); next != nullptr;) {
      if (ObjectWaiter& waiter = *std::exchange(next, list->after(*next));
          waiter.load_state() == WaiterState::abandoned) {
        remove_entrant(waiter);
        waiter.become(WaiterState::unused);
        g_waiters.give_back(waiter);
      }
    }
  }
}

template <class First>
ObjectWaiter* ObjectMonitor::next_in_order(QMode qmode, First next_of) {
  // Priorities are compared across both queues, so they are joined.
  const bool refill = priorities_matter(word) || next_of(entry_list_) == nullptr;
  if (qmode == QMode::refill_oldest_first && refill) {
    entry_list_.append_reversed(cxq_tail_);
  } else if (qmode == QMode::cxq_to_tail || (qmode == QMode::refill_newest_first && refill)) {
    entry_list_.append(cxq_tail_);
  } else if (qmode == QMode::cxq_to_front ||
             (qmode == QMode::cxq_first && priorities_matter(word))) {
    entry_list_.prepend(cxq_tail_);
  }
  ObjectWaiter* newest = qmode == QMode::cxq_first ? next_of(cxq_tail_) : nullptr;
  return newest != nullptr ? newest : next_of(entry_list_);
}

ObjectWaiter* ObjectMonitor::next_to_wake(QMode qmode) {
  ObjectWaiter* first = next_in_order(
      qmode, [](const WaiterList& list) { return list.most_urgent(WaiterState::queued); });
  if (first == nullptr || !turn.postpones(*first)) {
    return first;
  }
  const bool appends = qmode != QMode::cxq_first && qmode != QMode::cxq_to_front;
  ObjectWaiter* nearby = next_in_order(qmode, [&](const WaiterList& list) {
    return turn.first_nearby(list, appends && &list == &entry_list_);
  });
  return nearby != nullptr ? nearby : first;
}

bool ObjectMonitor::successor_is_awake(Nanos now) const {
  return successor_ != nullptr && successor_->load_state() == WaiterState::woken &&
         policy::relies_on_successor(now - successor_woken_at_);
}

bool ObjectMonitor::hand_off_is_due(const ObjectWaiter& waiter, Nanos now) const {
  const bool owed = load_hint(waiter.overtaken) || turn.ends_with(waiter);
  return owed && !turn.postpones(waiter) &&
         policy::hands_off(now - waiter.queued_at, now - handed_off_at_);
}

Successor ObjectMonitor::choose_next(QMode qmode, bool grant) {
  while (ObjectWaiter* waiter = next_to_wake(qmode)) {
    if (waiter->request != 0) {
      remove_entrant(*waiter);
      posted_.push_back(*waiter);
      waiter->become(WaiterState::posted);
      return {Successor::Kind::request, waiter, shared(g_loop_calls).load()->post(waiter->request)};
    }
    if (waiter->change(WaiterState::queued, grant ? WaiterState::granted : WaiterState::woken)) {
      successor_ = waiter;
      successor_woken_at_ = rough_now();
      return {grant ? Successor::Kind::owner : Successor::Kind::thread, waiter};
    }
  }
  return {};
}

Successor ObjectMonitor::choose_successor(QMode qmode, Handle exiting_thread, bool grant) {
  if (!has_entrants()) {
    turn.reset();
    return {};
  }
  const Nanos now = rough_now();
  if (successor_is_awake(now)) {
    if (!grant) {
      return {};
    }
    if (successor_->change(WaiterState::woken, WaiterState::granted)) {
      return {Successor::Kind::owner, successor_};
    }
  }
  turn.pass(now);
  Successor next = choose_next(qmode, grant);
  if (next.kind == Successor::Kind::thread && hand_off_is_due(*next.waiter, now)) {
    next.reserves = true;
    handed_off_at_ = now;
  } else if (next.kind == Successor::Kind::request && next.waiter->thread != exiting_thread) {
    next.reserves = grant || (load_hint(next.waiter->overtaken) &&
                              policy::reserves_for_request(now - next.waiter->queued_at));
  }
  if (next.reserves) {
    store_hint(reserved_at, now);
    store_hint(reserved_for_request, next.kind == Successor::Kind::request);
  }
  return next;
}

Successor ObjectMonitor::choose_another(QMode qmode) {
  return has_entrants() && !successor_is_awake(rough_now()) ? choose_next(qmode, /*grant=*/false)
                                                            : Successor{};
}

void ObjectMonitor::stop_relying_on(const ObjectWaiter* waiter) {
  if (successor_ == waiter) {
    successor_ = nullptr;
  }
}

void ObjectMonitor::enqueue(ObjectWaiter& waiter) {
  waiter.ticket = tickets_++;
  cxq_tail_.push_front(waiter);
}

bool ObjectMonitor::calls_up_waiters() const {
  const auto has_queued = [](const WaiterList& list) {
    return list.most_urgent(WaiterState::queued) != nullptr;
  };
  return policy::relies_on_successor(rough_now() - successor_woken_at_) &&
         (successor_ != nullptr || has_queued(entry_list_) || has_queued(cxq_tail_));
}

// A waiter that is called up gets a permit, and drops it once it runs. One that keeps it for long
// has been stopped, and is passed over until it queues again. So is one that had a reservation.
WakeAdvice ObjectMonitor::advise_wake(QMode qmode) {
  if (!has_entrants()) {
    turn.reset();
    return {};
  }
  const Nanos now = rough_now();
  if (policy::has_many_cpus() && successor_is_awake(now)) {
    return {};  // On many CPUs, each that was called up would stay to spin.
  }
  // A mutex's successor may be woken many times before it gets in, which is all one pass.
  if (successor_ == nullptr || !policy::relies_on_successor(now - successor_woken_at_)) {
    turn.pass(now);
  }
  const auto is_unanswered = [this](const ObjectWaiter* waiter) {
    return waiter != nullptr && waiter == successor_ && waiter->parker.has_permit();
  };
  ObjectWaiter* waiter = next_to_wake(qmode);
  if (is_unanswered(waiter) && !policy::relies_on_successor(now - successor_woken_at_)) {
    waiter->change(WaiterState::queued, WaiterState::woken);
    waiter = next_to_wake(qmode);
  }
  if (waiter == nullptr) {
    return {};
  }
  if (!is_unanswered(waiter)) {
    successor_ = waiter;
    successor_woken_at_ = now;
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
  waiter.queued_at = rough_now();
  gather();
  (entry_list_.empty() && !one_of_all ? entry_list_ : cxq_tail_).push_front(waiter);
  return true;
}

}  // namespace mw
