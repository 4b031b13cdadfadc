#include "lib/condition/condition.hpp"

#include <pthread.h>

#include <cerrno>
#include <utility>

#include "futex/cleanup.hpp"
#include "futex/fork.hpp"
#include "futex/spin.hpp"
#include "lib/base/address.hpp"
#include "lib/base/sieve.hpp"
#include "lib/bias/shared_memory.hpp"
#include "lib/queue/interrupt.hpp"
#include "lib/queue/parking.hpp"

namespace mw {
namespace {

// Cancellation may act at once, but only here, where the waiter's state is all in one word.
bool sleep_cancellably(const uint32_t* word, uint32_t expected, Deadline deadline,
                       uint32_t sleepers) {
  int type = 0;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  const bool in_time = futex::wait(word, expected, deadline, sleepers);
  pthread_setcanceltype(type, nullptr);
  return in_time;
}

int finish_wait(const WaitMutex& mutex, bool in_time) {
  const int error = mutex.reacquire(mutex.mutex);
  return error != 0 || in_time ? error : ETIMEDOUT;
}

// Waiters for which there is no memory form a crowd, which any signal wakes as a whole. It sleeps
// on a count of such wakings, which lies outside the condition and serves other crowds too.
constexpr int kCrowdBits = 6;
uint32_t g_crowds[1 << kCrowdBits];

uint32_t& crowd_of(const void* condition) {
  return g_crowds[hash_of_address(condition, kCrowdBits)];
}

void wake_crowd_of(const void* condition) {
  shared(crowd_of(condition)).fetch_add(1);
  futex::wake(&crowd_of(condition), futex::kEveryone);
}

// A Sieve of the waiters that have ever waited on this condition, or on one with the same hash.
constexpr int kSieveBits = 10;
alignas(kCacheLine) uint64_t g_waiter_sieves[1 << kSieveBits];

uint64_t& sieve_of(const void* condition) {
  return g_waiter_sieves[hash_of_address(condition, kSieveBits)];
}

// Wakes without touching the condition variable, which may be gone or locked. Its waiters are
// looked for in the pool, and all return as if woken for no reason.
void dismiss_waiters_on(const void* condition) {
  wake_crowd_of(condition);
  Sieve(shared(sieve_of(condition)).load()).for_each(g_waiters.items(), [&](ObjectWaiter& waiter) {
    if (shared(waiter.object).load() == condition &&
        waiter.change(WaiterState::on_condition, WaiterState::leaving)) {
      unpark(waiter);
    }
  });
}

constinit thread_local bool t_in_wait_set = false;

}  // namespace

// Tells this thread's signal handlers that it may hold a condition's lock. Taking and releasing
// that lock keep the two stores outside.
class InWaitSet {
 public:
  InWaitSet() { shared(t_in_wait_set).store(true, kRelaxed); }
  ~InWaitSet() { shared(t_in_wait_set).store(before_, kRelaxed); }
  InWaitSet(const InWaitSet&) = delete;
  InWaitSet& operator=(const InWaitSet&) = delete;

 private:
  bool before_ = shared(t_in_wait_set).load(kRelaxed);
};

// The condition's waiters, under its lock, which orders `head_`.
//
// The first waiter may be another process's. If that is a parent, the set counts as empty. But a
// program can also put a private condition in shared memory, where on glibc a signal reaches the
// waiters of its own process. So there the other's waiters stay, and ours have to be a crowd.
class Condition::WaitSet {
 public:
  explicit WaitSet(Condition& condition) : condition_(condition), guard_(condition.lock_) {
    const uint32_t head = shared(condition.head_).load(kRelaxed);
    const Handle first = head & ~kCrowd;
    has_crowd_ = (head & kCrowd) != 0;
    if (ObjectWaiter* waiter = g_waiters.items().find(first); is_waiting_here(waiter)) {
      waiters_ = WaiterList(waiter);
    } else if (first != 0 && may_be_shared(&condition)) [[unlikely]] {
      anothers_first_ = first;
    }
  }
  ~WaitSet() {
    const Handle first = waiters_.empty() ? anothers_first_ : waiters_.front()->handle;
    shared(condition_.head_).store(first | (has_crowd_ ? kCrowd : 0), kRelaxed);
  }
  WaitSet(const WaitSet&) = delete;
  WaitSet& operator=(const WaitSet&) = delete;

  WaiterList* operator->() { return &waiters_; }

  void note_crowd() { has_crowd_ = true; }
  [[nodiscard]] bool is_anothers() const { return anothers_first_ != 0; }

  // Whether there is one to wake. Another process's would not hear of it, and so keeps the mark.
  bool take_crowd() { return has_crowd_ && std::exchange(has_crowd_, may_be_shared(&condition_)); }

 private:
  // Only a waiter that is in the WaitSet names the condition in these two states. The lock orders
  // that name.
  [[nodiscard]] bool is_waiting_here(const ObjectWaiter* waiter) const {
    const WaiterState state = waiter != nullptr ? waiter->load_state() : WaiterState::unused;
    return (state == WaiterState::on_condition || state == WaiterState::leaving) &&
           untagged(shared(waiter->object).load(kRelaxed)) == untagged(&condition_) &&
           waiter->fork_generation == fork_generation();
  }

  Condition& condition_;
  InWaitSet notice_;
  QueueLock::Guard guard_;
  WaiterList waiters_;
  Handle anothers_first_ = 0;
  bool has_crowd_;
};

// One call of wait(), from joining the WaitSet until its waiter is free again.
class Condition::Wait {
 public:
  Wait(Condition& condition, const WaitMutex& mutex, ThreadRecord& self, ObjectWaiter& waiter)
      : condition_(condition), mutex_(mutex), self_(self), waiter_(waiter) {}

  // False, with the waiter given back, if the WaitSet is another process's.
  bool join() {
    add_to_sieve(sieve_of(&condition_), Sieve::bits_of(waiter_.handle));
    if (WaitSet wait_set(condition_); !wait_set.is_anothers()) [[likely]] {
      alone_ = wait_set->empty();
      shared(waiter_.object).store(&condition_, kRelaxed);
      wait_set->push_back(waiter_);
      return true;
    }
    waiter_.change(WaiterState::on_condition, WaiterState::leaving);
    give_back_waiter(self_, waiter_);
    return false;
  }

  // False if the deadline passed with no signal.
  bool await(Deadline deadline) {
    const bool in_time = with_cleanup(on_cancel, this, [&] { return spin_and_sleep(deadline); });
    return leave() || in_time;
  }

  // Returns what sleep_while() does.
  int await_interruptibly(Deadline deadline) {
    const int outcome = with_cleanup(on_jump, this, [&] {
      events::Blocked blocked(self_, &condition_, BlockKind::condition_wait);
      blocked_ = &blocked;
      const int reason = sleep_while(self_, waiter_, WaiterState::on_condition, deadline, alone_);
      blocked_ = nullptr;
      return reason;
    });
    leave();
    return outcome;
  }

  // Leaves, and passes on any signal.
  void abandon() {
    if (leave()) {
      dismiss_waiters_on(&condition_);
    }
  }

 private:
  bool spin_and_sleep(Deadline deadline) {
    events::Blocked blocked(self_, &condition_, BlockKind::condition_wait);
    blocked_ = &blocked;
    spin_for_permit(self_, waiter_, alone_);
    bool in_time = true;
    while (in_time && waiter_.load_state() == WaiterState::on_condition) {
      in_time = park(self_, waiter_, deadline, sleep_cancellably);
      if (waiter_.load_state() == WaiterState::on_condition && may_be_shared(&condition_)) {
        break;  // On glibc, a waiter that is interrupted notices another process's signal.
      }
    }
    blocked_ = nullptr;
    return in_time;
  }

  static void on_jump(void* wait) {
    auto& self = *static_cast<Wait*>(wait);
    store_hint(self.self_.parked, false);
    self.abandon();
    if (self.blocked_ != nullptr) {
      self.blocked_->finish();
    }
  }

  static void on_cancel(void* wait) {
    on_jump(wait);
    finish_wait(static_cast<Wait*>(wait)->mutex_, true);
  }

  // True if it was signalled.
  bool leave() {
    if (waiter_.fork_generation != fork_generation()) {
      return false;  // A signal handler of this thread forked, and the WaitSet starts empty.
    }
    WaiterState state = waiter_.load_state();
    if (state == WaiterState::on_condition) {
      waiter_.change(WaiterState::on_condition, WaiterState::leaving);
    }
    while ((state = waiter_.load_state()) == WaiterState::chosen) {
      waiter_.parker.park({});
    }
    if (state == WaiterState::leaving) {
      WaitSet wait_set(condition_);
      wait_set->remove(waiter_);
      shared(waiter_.object).store(nullptr, kRelaxed);
    }
    give_back_waiter(self_, waiter_);
    return state == WaiterState::signalled;
  }

  Condition& condition_;
  const WaitMutex& mutex_;
  ThreadRecord& self_;
  ObjectWaiter& waiter_;
  events::Blocked* blocked_ = nullptr;
  bool alone_ = false;
};

int Condition::wait(const WaitMutex& mutex, Deadline deadline) {
  pthread_testcancel();
  ThreadRecord& self = current_or_stand_in();
  ObjectWaiter* waiter = take_waiter(self, nullptr, WaiterState::on_condition, Need::optional);
  if (waiter == nullptr) {
    return wait_in_crowd(mutex, deadline);
  }
  Wait wait(*this, mutex, self, *waiter);
  if (!wait.join()) {
    return wait_in_crowd(mutex, deadline);
  }
  if (const int error = mutex.release(mutex.mutex); error != 0) {
    wait.abandon();
    return error;
  }
  return finish_wait(mutex, wait.await(deadline));
}

int Condition::wait_interruptibly(ThreadRecord& self, const WaitMutex& mutex, Deadline deadline) {
  if (const int error = reason_to_leave(self); error != 0) {
    return error;
  }
  Wait call(*this, mutex, self, insist_on_waiter(self, nullptr, WaiterState::on_condition));
  if (!call.join()) {
    return EINVAL;
  }
  mutex.release(mutex.mutex);
  const int outcome = call.await_interruptibly(deadline);
  const auto pass_signal_on = [](void* condition) { dismiss_waiters_on(condition); };
  const int error =
      with_cleanup(pass_signal_on, this, [&] { return mutex.reacquire(mutex.mutex); });
  return error != 0 ? error : outcome;
}

// A signal that finds the mark raises the count afterwards, so this sleep ends or never begins.
int Condition::wait_in_crowd(const WaitMutex& mutex, Deadline deadline) {
  const uint32_t& wakings = crowd_of(this);
  const uint32_t seen = shared(wakings).load();
  WaitSet(*this).note_crowd();
  if (const int error = mutex.release(mutex.mutex); error != 0) {
    return error;
  }
  const auto on_cancel = [](void* waited) { finish_wait(*static_cast<WaitMutex*>(waited), true); };
  const auto sleep = [&] {
    return sleep_cancellably(&wakings, seen, deadline, futex::kAnySleeper);
  };
  return finish_wait(mutex, with_cleanup(on_cancel, const_cast<WaitMutex*>(&mutex), sleep));
}

// A waiter may destroy the condition as soon as it returns, so it is only `chosen` under the lock.
void Condition::wake(bool all) {
  if (shared(t_in_wait_set).load(kRelaxed)) [[unlikely]] {
    dismiss_waiters_on(this);  // A signal handler must not wait for its own thread.
    return;
  }
  WaiterList chosen;
  bool had_crowd = false;
  {
    WaitSet wait_set(*this);
    had_crowd = wait_set.take_crowd();
    const auto choose = [&](ObjectWaiter& waiter) {
      if (waiter.change(WaiterState::on_condition, WaiterState::chosen)) {
        wait_set->remove(waiter);
        chosen.push_back(waiter);
      }
    };
    // Each of these takes a search, so a broadcast looks only for the real-time waiters.
    for (ObjectWaiter* waiter = nullptr;
         (all || chosen.empty()) &&
         (waiter = wait_set->most_urgent(WaiterState::on_condition)) != nullptr &&
         (!all || waiter->is_real_time());) {
      choose(*waiter);
    }
    for (ObjectWaiter* next = all ? wait_set->front() : nullptr; next != nullptr;) {
      choose(*std::exchange(next, wait_set->after(*next)));
    }
  }
  if (had_crowd) [[unlikely]] {
    wake_crowd_of(this);
  }
  for (ObjectWaiter* waiter = chosen.front(); waiter != nullptr;) {
    ObjectWaiter* next = chosen.after(*waiter);
    waiter->become(WaiterState::signalled, kRelease);  // Pairs with load_state().
    unpark(*waiter);
    waiter = next;
  }
}

bool Condition::is_waited_on() {
  return WaitSet(*this)->most_urgent(WaiterState::on_condition) != nullptr;
}

void Condition::drain() {
  for (Nap nap; !WaitSet(*this)->empty();) {
    nap.take();
  }
}

}  // namespace mw
