#include "lib/monitor/entrant.hpp"

#include <utility>

#include "futex/cleanup.hpp"
#include "futex/fork.hpp"
#include "futex/signals_blocked.hpp"
#include "lib/monitor/inflated_path.hpp"
#include "lib/monitor/revocation.hpp"
#include "lib/queue/parking.hpp"

namespace mw {
namespace {

// How far from its home slot a thin lock looks for a record.
constexpr uint32_t kSlotsTried = 8;

uint32_t free_slot(const ThreadRecord& self, uint32_t home) {
  for (uint32_t i = 0; i < kSlotsTried; ++i) {
    const uint32_t slot = (home + i) % MarkWord::kSlots;
    if (shared(self.records[slot].object).load(kRelaxed) == 0) {  // Only this thread fills one.
      return slot;
    }
  }
  return MarkWord::kNoSlot;
}

}  // namespace

// The entries and exits of a biased lock leave its word alone, and change its owner's record.
Glimpse glimpse(Lock lock) {
  const MarkWord mark = lock.load();
  ThreadRecord* owner = mark.is_unlocked() ? nullptr : g_threads.find(mark.thread());
  if (!mark.is_biased() || owner == nullptr) {
    return {mark.bits(), owner == nullptr, owner};
  }
  const uintptr_t noted = read_note(owner->home(lock.word)).lock;
  return {noted, noted != lock.name(), owner};
}

bool Entrant::take_unlocked(MarkWord mark) {
  const auto home = static_cast<uint32_t>(mw_internal_home_slot(lock_.word));
  const uint32_t slot = free_slot(self_, home);
  MarkWord next = MarkWord::thin(self_.id, slot);
  if (slot == MarkWord::kNoSlot) {
    if (mark.is_hashed()) {
      const Inflation outcome = inflate(self_, lock_, mark);
      if (outcome == Inflation::no_memory) {
        futex::sleep_for(kMillisecond);  // The lock is free, so even a try has to go on.
      }
      return outcome == Inflation::done;
    }
    const bool taken = lock_.change(mark, mark.become(next));
    self_.count_unrecorded(self_, taken ? 1 : 0);
    return taken;
  }

  // The record comes before the token, as on the fast path.
  LockRecord& record = self_.records[slot];
  uint64_t token = 0;
  mw_internal_publish(&self_, &record, lock_.name(), lock_.word, &token);
  uint64_t displaced = 0;
  if (!mw_internal_displace(&self_, mark.bits(), token, &displaced)) {
    displaced = new_streak(self_.id, mark).bits();
    next = slot == home && may_bias(Token(token), lock_, mark) ? MarkWord(token) : next;
  }
  next = mark.become(next);
  shared(record.displaced).store(displaced, kRelaxed);  // The CAS publishes it.
  if (!lock_.change(mark, next)) {
    free_record(record);
    return false;
  }
  record.thin = next.is_thin() ? next.bits() : 0;
  if (next.is_biased()) {
    events::bias(lock_.word);
  }
  return true;
}

// One that comes from the queues has to pass the wake-up on, or to deflate, when it exits.
bool Entrant::take_vacant(MarkWord mark) {
  const bool attention = mark.needs_attention() || waiter_ != nullptr;
  const MarkWord owned = mark.with_owner(self_.id).with_attention(attention);
  if (!lock_.change(mark, owned)) {
    return false;
  }
  self_.count_unrecorded(self_, 1);
  note_inflated_hold(self_, lock_.word, owned);
  leave_queue();
  return true;
}

bool Entrant::take(MarkWord mark) {
  return mark.is_unlocked() ? take_unlocked(mark) : mark.is_vacant() && take_vacant(mark);
}

// A queued request, or a waiter that has been woken, may be the one that the lock is reserved for.
bool Entrant::defers(MarkWord mark) const {
  if (!mark.is_vacant() || !mark.needs_attention()) {
    return false;
  }
  const ObjectMonitor& monitor = g_monitors.items()[mark.monitor()];
  const bool for_request = load_hint(monitor.reserved_for_request);
  const bool is_owed =
      waiter_ != nullptr &&
      (request_ != 0 || (!for_request && waiter_->load_state() == WaiterState::woken));
  return !is_owed &&
         policy::honours_reservation(rough_now() - load_hint(monitor.reserved_at), for_request);
}

bool Entrant::stands_back(MarkWord mark) const {
  if (means_to_park_ && mark.is_inflated()) {
    return !mark.is_vacant() || !Seating::has_fallen_idle(lock_);
  }
  if (!minds_nodes_ || seating_.found_no_seat() || !mark.is_free() ||
      (waiter_ != nullptr && waiter_->is_real_time())) {
    return false;
  }
  const uint8_t verdict = mark.is_inflated() ? g_monitors.items()[mark.monitor()].turn.verdict()
                                             : NodeTurn::verdict_for(g_threads.find(mark.thread()));
  return is_in_use_elsewhere(lock_, mark.bits(), verdict, load_hint(self_.node));
}

bool Entrant::try_enter_politely() {
  const MarkWord mark = lock_.load();
  return !defers(mark) && !stands_back(mark) && try_enter();
}

bool Entrant::try_enter() {
  if (waiter_ != nullptr && waiter_->load_state() == WaiterState::granted) {
    leave_queue();
    return true;
  }
  for (;;) {
    const MarkWord mark = lock_.load();
    if (mark.is_biased() ? !revoke(self_, lock_, mark, veto_) : !mark.is_free()) {
      return false;
    }
    if (take(mark)) {
      return true;
    }
  }
}

// False if it has to nap first. Otherwise it is queued, or the word has changed.
bool Entrant::join_queue() {
  const MarkWord mark = lock_.load();
  if (mark.is_thin()) {
    return inflate(self_, lock_, mark) != Inflation::no_memory;
  }
  if (!mark.is_inflated()) {
    return mark.is_unlocked();
  }
  // If cxq has not changed by the push, the monitor was this lock's all along.
  ObjectMonitor& monitor = monitor_of(mark);
  const ObjectMonitor::Cxq cxq = monitor.load_cxq();
  if (!lock_.load().names_monitor(monitor.handle)) {
    return true;
  }
  ObjectWaiter* waiter =
      ObjectMonitor::is_closed(cxq) ? nullptr : take_waiter(self_, lock_.word, WaiterState::queued);
  if (waiter == nullptr) {
    return false;
  }
  waiter->queued_at = rough_now();
  waiter->request = request_;
  if (monitor.push(cxq, *waiter)) {
    monitor_ = &monitor;
    waiter_ = waiter;
  } else {
    give_back_waiter(self_, *waiter);
  }
  return true;
}

// See release_inflated() for why this order loses no wake-up.
bool Entrant::ask_to_be_woken() {
  if (waiter_->change(WaiterState::woken, WaiterState::queued)) {
    store_hint(waiter_->overtaken, true);
  }
  const MarkWord mark = lock_.load();
  const MarkWord asking = mark.with_attention(true);
  return mark.is_inflated() && !mark.is_vacant() && (asking == mark || lock_.change(mark, asking));
}

Entrant::Step Entrant::enter_or_queue() {
  while (!try_enter_politely()) {
    if (defers(lock_.load())) {
      return Step::stalled;
    }
    if (waiter_ == nullptr) {
      if (!join_queue()) {
        return Step::stalled;
      }
    } else if (waiter_->fork_generation != fork_generation()) {
      waiter_ = nullptr;  // A signal handler of this thread forked, and the queues start empty.
    } else if (ask_to_be_woken()) {
      return Step::queued;
    }
  }
  return Step::entered;
}

void Entrant::leave_queue() {
  ObjectWaiter* waiter = std::exchange(waiter_, nullptr);
  if (waiter == nullptr || waiter->fork_generation != fork_generation()) {
    return;
  }
  {
    const QueueLock::Guard guard(monitor_->queue_lock);
    monitor_->remove_entrant(*waiter);
  }
  give_back_waiter(self_, *waiter);
}

// Never waits for the queue lock, whose holder may be stopped for longer than the deadline allows.
bool Entrant::leave_queue_unless_granted() {
  const SignalsBlocked blocked;
  if (!monitor_->queue_lock.try_lock()) {
    return monitor_->abandon(*waiter_);
  }
  const bool granted = waiter_->load_state() == WaiterState::granted;
  if (!granted) {
    monitor_->remove_entrant(*waiter_);
    monitor_->sweep();
    give_back_waiter(self_, *waiter_);
  }
  monitor_->queue_lock.unlock();
  return !granted;
}

bool Entrant::give_up() {
  if (waiter_ == nullptr || waiter_->fork_generation != fork_generation()) {
    return false;
  }
  if (!leave_queue_unless_granted()) {
    leave_queue();
    return true;
  }
  waiter_ = nullptr;
  return ask_for_exit();
}

void Entrant::withdraw() {
  if (waiter_ != nullptr ? give_up() : ask_for_exit()) {
    release_inflated(self_, lock_, lock_.load());
  }
}

// Somebody's exit has to wake the next thread, or deflate. If there is no owner, it is ours: true.
bool Entrant::ask_for_exit() {
  while (!ask_for_attention(lock_)) {
    const MarkWord mark = lock_.load();
    if (!mark.is_inflated()) {
      return false;
    }
    if (mark.is_vacant() && take_vacant(mark)) {
      ask_for_attention(lock_);
      return true;
    }
  }
  return false;
}

bool Entrant::gives_way() const {
  return seating_.is_rapid() && lock_.load().is_inflated() && !has_real_time_policy();
}

bool Entrant::arrive() {
  seating_.arrive();
  return !gives_way() && try_enter_politely();
}

bool Entrant::spin(bool patient) {
  means_to_park_ = patient && waiter_ == nullptr && gives_way();
  Lease seat;
  if (means_to_park_ ||
      !seating_.take_seat(seat, waiter_ != nullptr           ? Standing::woken
                                : lock_.load().is_inflated() ? Standing::behind_others
                                                             : Standing::newcomer)) {
    return false;
  }
  // If the lock is inflated, others have waited for longer, and one of them is watching already.
  // But among many CPUs, a lock that is taken again at once need not be in any one thread's run.
  const auto watches_run = [this] {
    return waiter_ != nullptr || !lock_.load().is_inflated() || policy::has_many_cpus() ||
           !policy::sits_out(load_hint(self_.patience));
  };
  const SpinResult result =
      spin_to_enter(self_, lock_, lock_.load().spin_debt(), patient, watches_run,
                    [this](bool) { return try_enter_politely(); });
  const MarkWord mark = lock_.load();
  const int debt = policy::next_spin_debt(mark.spin_debt(), result == SpinResult::taken);
  if (result != SpinResult::left_to_run && debt != mark.spin_debt()) {
    static_cast<void>(lock_.change(mark, mark.with_spin_debt(debt)));
  }
  return result == SpinResult::taken;
}

bool Entrant::try_after_waking(bool patient) {
  means_to_park_ = false;
  if (patient) {
    seating_.await_turn(lock_, [this] { return waiter_->load_state() == WaiterState::granted; });
  }
  return try_enter_politely() || spin(patient);
}

bool Entrant::wait(Deadline deadline) {
  const bool untimed = deadline.time == nullptr;
  if (waiter_ == nullptr) {
    if (spin(/*patient=*/untimed)) {
      return true;
    }
    seating_.note_turned_away();
  } else if (waiter_->load_state() == WaiterState::woken &&
             try_after_waking(/*patient=*/!waiter_->is_real_time())) {
    return true;  // A notified waiter, which an exit has woken already.
  }
  for (Nap nap;;) {
    const Step step = enter_or_queue();
    if (step == Step::entered) {
      return true;
    }
    if (step == Step::stalled) {
      if (deadline.has_passed() || lock_.load().is_marked()) {
        return try_enter() || give_up();
      }
      nap.take();
      continue;
    }
    const bool in_time = park(self_, *waiter_, deadline);
    if (in_time && try_after_waking(untimed && !waiter_->is_real_time())) {
      return true;
    }
    if (!in_time || deadline.has_passed()) {
      return give_up();
    }
  }
}

void Entrant::clean_up(void* entrant) {
  auto& self = *static_cast<Entrant*>(entrant);
  store_hint(self.self_.parked, false);
  self.blocked_->ends_with(false);
  self.blocked_->finish();
  self.veto_.withdraw();
  self.withdraw();
}

bool Entrant::enter(Deadline deadline) {
  events::Blocked blocked(self_, lock_.word, BlockKind::enter_monitor);
  blocked_ = &blocked;
  minds_nodes_ = policy::nodes_take_turns();
  if (minds_nodes_) {
    self_.note_node();
  }
  const bool entered = with_cleanup(clean_up, this, [&] { return wait(deadline); });
  blocked_ = nullptr;
  return blocked.ends_with(entered);
}

}  // namespace mw
