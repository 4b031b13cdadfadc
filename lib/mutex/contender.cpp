// A call that wants a mutex which it could not take at once. mutex.hpp has the rules. All that is
// about spinning, queues, nodes and reservations here is advice, and cannot break them.
#include <utility>

#include "futex/cleanup.hpp"
#include "futex/fork.hpp"
#include "lib/mutex/monitor_table.hpp"
#include "lib/mutex/mutex.hpp"
#include "lib/queue/parking.hpp"
#include "lib/queue/seats.hpp"

namespace mw {

// Looks can fall into step with a run, and always find the same word. Its streak changes even so.
Glimpse glimpse(const Mutex& mutex) {
  const MutexWord word = mutex.load();
  return {word.bits() + mutex.streak(), word.lock == MutexWord::kFree,
          thread_with_tid(mutex.owner())};
}

class Contender {
 public:
  explicit Contender(Mutex& mutex) : mutex_(mutex) {}

  // As Mutex::lock(), for a caller that is not the owner.
  int lock(const Deadline* deadline);

 private:
  enum class Attempt : uint8_t {
    taken,
    held,
    stalled,  // It can neither be taken nor slept on just now.
  };

  Attempt attempt();
  bool try_lock() { return attempt() == Attempt::taken; }
  [[nodiscard]] bool defers(MutexWord free) const;
  bool stands_back(MutexWord free);
  bool knock();
  bool clear_knock();
  void answer_knock();
  SpinResult spin_in_seat(bool patient);
  void await_turn();
  bool spin(bool patient);
  bool try_after_waking(bool patient);
  bool ask_to_be_woken();
  bool sleep(Deadline deadline);
  void note_waking();
  bool take_place_in_queue();
  bool wait(Deadline deadline);
  bool block(Deadline deadline);
  bool join_queue();
  bool sit_out();
  [[nodiscard]] bool awaits_own_node() const;
  bool leave_queue();
  void withdraw_request_under_token();
  void finish(bool taken);
  static void clean_up(void* contender);

  [[nodiscard]] bool gives_way() const { return seating_.is_rapid() && may_be_inflated(&mutex_); }
  [[nodiscard]] bool is_real_time() const { return waiter_ != nullptr && waiter_->is_real_time(); }

  Mutex& mutex_;
  ThreadRecord& self_ = current_or_stand_in();
  BiasVeto veto_{&mutex_};
  Seating seating_{&mutex_};
  events::Blocked* blocked_ = nullptr;
  ObjectMonitor* monitor_ = nullptr;
  ObjectWaiter* waiter_ = nullptr;  // Null unless it is in the monitor's queues.
  const ThreadRecord* last_owner_ = nullptr;
  bool is_polite_ = false;  // Whether it may leave a free mutex to others.
  bool has_knocked_ = false;
  bool answers_for_sleepers_ = false;
  bool passes_on_ = true;  // Whether it has to wake another thread if it gives up.
};

Contender::Attempt Contender::attempt() {
  for (;;) {
    const MutexWord word = mutex_.load();
    if (word.lock != MutexWord::kFree) {
      return Attempt::held;
    }
    if (!mutex_.end_bias(self_, veto_) || (is_polite_ && defers(word))) {
      return Attempt::stalled;
    }
    if (is_polite_ && stands_back(word)) {
      return Attempt::held;
    }
    const uint32_t lock = answers_for_sleepers_ ? MutexWord::kContended : MutexWord::kHeld;
    if (mutex_.change(word, {lock, mutex_.held().count})) {
      return Attempt::taken;
    }
  }
}

// A waiter that has been overtaken may be the one that it is reserved for.
bool Contender::defers(MutexWord free) const {
  const bool is_owed = waiter_ != nullptr && (load_hint(waiter_->overtaken) ||
                                              waiter_->load_state() == WaiterState::granted);
  return free.is_reserved() && !is_owed &&
         policy::honours_reservation(free.reserved_for(rough_now()), /*for_request=*/false);
}

bool Contender::stands_back(MutexWord free) {
  if (!policy::nodes_take_turns() || free.count != 0 || is_real_time() ||
      seating_.found_no_seat()) {
    return false;
  }
  const uint8_t verdict = waiter_ != nullptr         ? monitor_->turn.verdict()
                          : may_be_inflated(&mutex_) ? load_hint(mutex_.verdict_)
                                                     : NodeTurn::verdict_for(last_owner_);
  return is_in_use_elsewhere(mutex_, free.bits() + mutex_.streak(), verdict, load_hint(self_.node));
}

// Each spin knocks at most once, and never under a token. Among many CPUs a knock would hold a
// crowd back, so it is kept for a mutex that cannot be had without. True if it has taken the mutex.
bool Contender::knock() {
  if (has_knocked_ || (policy::has_many_cpus() && !ReleasePeriod(&mutex_).is_on())) {
    return false;
  }
  const uint64_t streak = mutex_.streak();
  if (Mutex::is_token(streak) || !cas(mutex_.bias_, streak, Mutex::kKnock)) {
    return false;
  }
  has_knocked_ = true;
  store_hint(self_.is_runner, false);
  for (Spinner spinner = policy::spinner(policy::Spin::after_knock); spinner.pause();) {
    if (try_lock()) {
      return true;
    }
  }
  return false;
}

bool Contender::clear_knock() {
  return mutex_.streak() == Mutex::kKnock && cas(mutex_.bias_, Mutex::kKnock, Mutex::kNoStreak);
}

// A knock delays one thread for one pause, and no longer: the one that knocked may have stopped.
void Contender::answer_knock() {
  if (mutex_.load().lock == MutexWord::kFree && clear_knock()) {
    store_hint(self_.is_runner, true);
    Spinner(1, policy::pause_for_knock(), 0).pause();
  }
}

// If it leaves the mutex to a run, it has joined the queue behind others.
SpinResult Contender::spin_in_seat(bool patient) {
  if (patient && waiter_ == nullptr && gives_way() && join_queue()) {
    return SpinResult::left_to_run;
  }
  Lease seat;
  if (!seating_.take_seat(seat, waiter_ != nullptr         ? Standing::woken
                                : may_be_inflated(&mutex_) ? Standing::behind_others
                                                           : Standing::newcomer)) {
    return SpinResult::failed;
  }
  // Among many CPUs, a mutex that is taken again at once need not be in any one thread's run.
  const auto watches_run = [this] {
    return waiter_ != nullptr || policy::has_many_cpus() ||
           !policy::sits_out(load_hint(self_.patience)) || !join_queue();
  };
  const auto look = [this](bool knocks) {
    const bool taken = try_lock() || (knocks && knock());
    if (const ThreadRecord* owner = taken ? nullptr : thread_with_tid(mutex_.owner())) {
      last_owner_ = owner;
    }
    return taken;
  };
  const SpinResult result =
      spin_to_enter(self_, mutex_, load_hint(mutex_.spin_debt_), patient, watches_run, look);
  if (std::exchange(has_knocked_, false)) {
    clear_knock();
  }
  if (result != SpinResult::left_to_run) {
    note_spin(mutex_.spin_debt_, result == SpinResult::taken);
  }
  return result;
}

// A reservation needs no look of its own: it leaves the mutex idle.
void Contender::await_turn() {
  if (waiter_ != nullptr && !is_real_time()) {
    seating_.await_turn(mutex_, [] { return false; });
  }
}

bool Contender::spin(bool patient) {
  SpinResult result = spin_in_seat(patient);
  if (result == SpinResult::left_to_run && sit_out()) {
    await_turn();
    result = spin_in_seat(patient);
  }
  return result == SpinResult::taken;
}

bool Contender::try_after_waking(bool patient) {
  if (patient) {
    await_turn();
  }
  return try_lock() || spin(patient);
}

// True if it may sleep. A grant stores the token and then needs the word to be `held`, so either
// that fails or the token is seen here.
bool Contender::ask_to_be_woken() {
  answers_for_sleepers_ = true;
  do {
    const MutexWord word = mutex_.load();
    const MutexWord contended{MutexWord::kContended, word.count};
    if (word.lock == MutexWord::kFree || (word != contended && !mutex_.change(word, contended))) {
      return false;
    }
    if (mutex_.has_token()) {
      return false;
    }
  } while (!ReleasePeriod(&mutex_).end(fence_everyone));
  return true;
}

bool Contender::sleep(Deadline deadline) {
  uint32_t sleepers = futex::kAnySleeper;
  if (waiter_ != nullptr) {
    waiter_->note_priority();
    sleepers = waiter_->futex_bit();
  }
  const bool in_time =
      park_on(self_, &mutex_, mutex_.futex_word(), MutexWord::kContended, deadline, sleepers);
  passes_on_ = in_time;  // After a time-out its request stands, and it has had no wake-up.
  note_waking();
  return in_time;
}

void Contender::note_waking() {
  if (waiter_ == nullptr) {
    return;
  }
  waiter_->parker.take_permit();
  if (!waiter_->change(WaiterState::queued, WaiterState::woken) &&
      waiter_->change(WaiterState::granted, WaiterState::woken)) {
    store_hint(waiter_->overtaken, true);  // Keeps its claim on the reservation.
  }
}

// Joins the queue, or goes back to its place if it has been woken or chosen in vain. True if it has
// just joined behind others that are being served.
bool Contender::take_place_in_queue() {
  if (waiter_ == nullptr) {
    return join_queue();
  }
  waiter_->parker.take_permit();
  waiter_->change(WaiterState::granted, WaiterState::woken);
  if (waiter_->change(WaiterState::woken, WaiterState::queued)) {
    store_hint(waiter_->overtaken, true);
  }
  return false;
}

// A call with a deadline stays out of the queue, and takes its chance as on glibc. A crowd of them,
// each trying again as it times out, would spend the CPUs on joining and leaving it.
bool Contender::wait(Deadline deadline) {
  const bool untimed = deadline.time == nullptr;
  if (spin(/*patient=*/untimed)) {
    return true;
  }
  for (Nap nap; !deadline.has_passed();) {
    const Attempt outcome = attempt();
    if (outcome == Attempt::taken) {
      return true;
    }
    if (outcome == Attempt::stalled || !mutex_.end_bias(self_, veto_)) {
      nap.take();
      continue;
    }
    if (untimed && take_place_in_queue()) {
      if (!sit_out()) {
        continue;
      }
    } else if (!ask_to_be_woken()) {
      continue;
    } else if (!sleep(deadline)) {
      break;
    }
    if (try_after_waking(untimed && !is_real_time())) {
      return true;
    }
  }
  is_polite_ = false;
  return try_lock();
}

// True if it is behind others that are being served. glibc's releases serve nobody who sits out.
// Under a filter a thread cannot learn its priority, so it leaves the order to the kernel.
bool Contender::join_queue() {
  const Permit permit;
  ObjectWaiter* waiter = permit ? take_waiter(self_, &mutex_, WaiterState::queued) : nullptr;
  if (waiter == nullptr) {
    return false;
  }
  waiter->queued_at = rough_now();
  seating_.note_turned_away();
  // A monitor is taken first, as that may have to ask the kernel for memory. Most often there is
  // one already, and a rush of waiters would only queue up at the pool.
  for (bool brings_one = !may_be_inflated(&mutex_);; brings_one = true) {
    ObjectMonitor* spare = brings_one ? ObjectMonitor::allocate() : nullptr;
    MonitorTableGuard guard(&mutex_, /*may_spin=*/!policy::has_many_cpus());
    monitor_ = guard.find_or_inflate(spare);
    if (monitor_ != nullptr) {
      const bool behind_others =
          monitor_->calls_up_waiters() && !load_hint(mutex_.shared_with_glibc_);
      waiter_ = waiter;
      monitor_->enqueue(*waiter);
      return behind_others;
    }
    if (!guard || brings_one) {
      give_back_waiter(self_, *waiter);
      return false;
    }
  }
}

// A busy mutex is released too often for anyone to stay asleep on it, and one waiter is enough to
// watch it. So the others keep off it until a release calls them up. False if none has
// in time: it keeps its place then, and should sleep on the mutex.
bool Contender::sit_out() {
  waiter_->note_priority();
  if (is_real_time()) {
    return true;
  }
  if (answers_for_sleepers_) {
    mutex_.wake({});  // The wake-up that it had may have been meant for the next in line.
  }
  const auto for_a_while = [](const uint32_t* word, uint32_t expected, Deadline, uint32_t) {
    return futex::wait_for(word, expected, policy::longest_sitting_out());
  };
  while (!park(self_, *waiter_, {}, for_a_while)) {
    if (!awaits_own_node() || !ask_to_be_woken()) {
      return false;
    }
  }
  note_waking();
  return true;
}

// Such a waiter goes on sitting out, once it has asked for a release to look at the queue. Asleep
// on the mutex, it would be woken by the node whose turn it is, and take the mutex away.
bool Contender::awaits_own_node() const {
  return waiter_->load_state() == WaiterState::queued && !load_hint(mutex_.shared_with_glibc_) &&
         monitor_->turn.excludes(load_hint(self_.node));
}

// True if others may be left in the queues.
bool Contender::leave_queue() {
  ObjectWaiter* waiter = std::exchange(waiter_, nullptr);
  if (waiter == nullptr || waiter->fork_generation != fork_generation()) {
    return false;  // If a signal handler of this thread forked, the queues start empty.
  }
  const MonitorTableGuard guard(&mutex_);
  if (!guard) {
    while (!monitor_->abandon(*waiter)) {
      // A reservation binds it to nothing.
      waiter->change(WaiterState::granted, WaiterState::woken);
    }
    return true;
  }
  monitor_->remove_entrant(*waiter);
  give_back_waiter(self_, *waiter);
  return monitor_->has_entrants();
}

// Rule 3 of mutex.hpp, for a thread that gives up: a plain store could wipe `contended` out after
// another thread has gone to sleep on it.
void Contender::withdraw_request_under_token() {
  MutexWord word{};
  do {
    word = mutex_.load();
  } while (word.lock == MutexWord::kContended && mutex_.has_token() &&
           !mutex_.change(word, {MutexWord::kHeld, word.count}));
}

// The next waiter is called up by this thread's release, or else here.
void Contender::finish(bool taken) {
  const bool others = leave_queue();
  if (taken && others) {
    static_cast<void>(mutex_.change(mutex_.held(), {MutexWord::kContended, mutex_.held().count}));
  } else if (!taken && passes_on_ && (others || answers_for_sleepers_)) {
    withdraw_request_under_token();
    mutex_.wake(others ? mutex_.advice() : WakeAdvice{});
  }
  blocked_->ends_with(taken);
}

void Contender::clean_up(void* contender) {
  auto& self = *static_cast<Contender*>(contender);
  store_hint(self.self_.parked, false);
  self.finish(/*taken=*/false);
  self.veto_.withdraw();
  self.blocked_->finish();
}

bool Contender::block(Deadline deadline) {
  events::Blocked blocked(self_, &mutex_, BlockKind::enter_mutex);
  blocked_ = &blocked;
  is_polite_ = true;
  if (policy::nodes_take_turns()) {
    self_.note_node();
  }
  const bool taken = with_cleanup(clean_up, this, [&] { return wait(deadline); });
  finish(taken);
  Seating::note_entry();
  blocked_ = nullptr;
  return taken;
}

// A try, like a call whose time is up, takes even a reserved mutex, as it would on glibc.
int Contender::lock(const Deadline* deadline) {
  if (deadline == nullptr) {
    return try_lock() ? 0 : EBUSY;
  }
  seating_.arrive();
  answer_knock();
  if (!mutex_.load().is_reserved() && !gives_way() && try_lock()) {
    return 0;
  }
  if (deadline->is_valid() && !deadline->has_passed()) {
    return block(*deadline) ? 0 : ETIMEDOUT;
  }
  return try_lock() ? 0 : deadline->is_valid() ? ETIMEDOUT : EINVAL;
}

int Mutex::acquire(const Deadline* deadline, const pid_t* tid) {
  const int error = Contender(*this).lock(deadline);
  if (error == 0) {
    set_owner(*tid, 1);
  }
  return error;
}

}  // namespace mw
