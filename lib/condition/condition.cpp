#include "lib/condition/condition.hpp"

#include <pthread.h>

#include <cerrno>

#include "futex/cleanup.hpp"
#include "futex/fork.hpp"
#include "futex/spin.hpp"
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

// Wakes without touching the condition variable, which may be gone or locked. Its waiters are
// looked for in the pool, and all return as if woken for no reason.
void dismiss_waiters_on(const void* condition) {
  const auto& waiters = g_waiters.items();
  for (Handle handle = 1, last = waiters.last_handle(); handle <= last; ++handle) {
    ObjectWaiter* waiter = waiters.find(handle);
    if (waiter != nullptr && shared(waiter->object).load() == condition &&
        waiter->change(WaiterState::on_condition, WaiterState::leaving)) {
      unpark(*waiter);
    }
  }
}

[[gnu::tls_model("initial-exec")]] constinit thread_local bool t_in_wait_set = false;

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
class Condition::WaitSet {
 public:
  explicit WaitSet(Condition& condition) : condition_(condition), guard_(condition.lock_) {
    ObjectWaiter* head = g_waiters.items().find(shared(condition.head_).load(kRelaxed));
    if (head != nullptr && head->fork_generation == fork_generation()) {
      waiters_ = WaiterList(head);
    }
  }
  ~WaitSet() {
    shared(condition_.head_).store(waiters_.empty() ? 0 : waiters_.front()->handle, kRelaxed);
  }
  WaitSet(const WaitSet&) = delete;
  WaitSet& operator=(const WaitSet&) = delete;

  WaiterList* operator->() { return &waiters_; }

 private:
  Condition& condition_;
  InWaitSet notice_;
  QueueLock::Guard guard_;
  WaiterList waiters_;
};

// One call of wait(), from joining the WaitSet until its waiter is free again.
class Condition::Wait {
 public:
  Wait(Condition& condition, const WaitMutex& mutex, ThreadRecord& self, ObjectWaiter& waiter)
      : condition_(condition), mutex_(mutex), self_(self), waiter_(waiter) {
    WaitSet wait_set(condition);
    alone_ = wait_set->empty();
    wait_set->push_back(waiter);
  }

  // False if the deadline passed with no signal.
  bool await(Deadline deadline) {
    const bool in_time = with_cleanup(on_cancel, this, [&] { return spin_and_sleep(deadline); });
    return leave() || in_time;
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
    }
    blocked_ = nullptr;
    return in_time;
  }

  static void on_cancel(void* wait) {
    auto& self = *static_cast<Wait*>(wait);
    store_hint(self.self_.parked, false);
    self.abandon();
    if (self.blocked_ != nullptr) {
      self.blocked_->finish();
    }
    self.mutex_.reacquire(self.mutex_.mutex);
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
      WaitSet(condition_)->remove(waiter_);
    }
    give_back_waiter(self_, waiter_);
    return state == WaiterState::signalled;
  }

  Condition& condition_;
  const WaitMutex& mutex_;
  ThreadRecord& self_;
  ObjectWaiter& waiter_;
  events::Blocked* blocked_ = nullptr;
  bool alone_;
};

int Condition::wait(const WaitMutex& mutex, Deadline deadline) {
  pthread_testcancel();
  ThreadRecord& self = current_thread();
  bool in_time = true;
  if (ObjectWaiter* waiter = take_waiter(self, this, WaiterState::on_condition)) {
    Wait wait(*this, mutex, self, *waiter);
    if (const int error = mutex.release(mutex.mutex); error != 0) {
      wait.abandon();
      return error;
    }
    in_time = wait.await(deadline);
  } else {
    // With no memory to wait in, the caller polls its predicate on spurious returns.
    if (const int error = mutex.release(mutex.mutex); error != 0) {
      return error;
    }
    futex::sleep_for(kMillisecond);
    in_time = !deadline.has_passed();
  }
  const int error = mutex.reacquire(mutex.mutex);
  return error != 0 || in_time ? error : ETIMEDOUT;
}

// A waiter may destroy the condition as soon as it returns, so it is only `chosen` under the lock.
void Condition::wake(bool all) {
  if (shared(t_in_wait_set).load(kRelaxed)) [[unlikely]] {
    dismiss_waiters_on(this);  // A signal handler must not wait for its own thread.
    return;
  }
  WaiterList chosen;
  {
    WaitSet wait_set(*this);
    while (ObjectWaiter* waiter = wait_set->most_urgent(WaiterState::on_condition)) {
      if (waiter->change(WaiterState::on_condition, WaiterState::chosen)) {
        wait_set->remove(*waiter);
        chosen.push_back(*waiter);
        if (!all) {
          break;
        }
      }
    }
  }
  for (ObjectWaiter* waiter = chosen.front(); waiter != nullptr;) {
    ObjectWaiter* next = chosen.after(*waiter);
    waiter->become(WaiterState::signalled, kRelease);  // Pairs with load_state().
    unpark(*waiter);
    waiter = next;
  }
}

void Condition::drain() {
  for (Nap nap; !WaitSet(*this)->empty();) {
    nap.take();
  }
}

}  // namespace mw
