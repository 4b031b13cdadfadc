#include "lib/monitor/wait_set.hpp"

#include <cerrno>
#include <optional>

#include "futex/cleanup.hpp"
#include "futex/fork.hpp"
#include "futex/spin.hpp"
#include "lib/monitor/entrant.hpp"
#include "lib/monitor/entry.hpp"
#include "lib/monitor/observed.hpp"
#include "lib/queue/parking.hpp"

namespace mw {
namespace {

bool is_interrupted(const ThreadRecord& thread) {
  return (shared(thread.life).load() & ThreadRecord::kInterrupted) != 0;
}

// Returns 0 once a notify has moved the waiter, or else the reason why it is `leaving`.
int await_notify(ThreadRecord& self, ObjectWaiter& waiter, Deadline deadline) {
  // Either interrupt() sees this, or the loop sees its flag.
  shared(self.interruptible).store(waiter.handle);
  spin_for_permit(self, waiter, /*first_in_line=*/true);
  for (bool in_time = true; waiter.load_state() == WaiterState::in_wait_set;) {
    if (in_time && !is_interrupted(self)) {
      in_time = waiter.parker.take_permit() || park(self, waiter, deadline);
    } else if (waiter.change(WaiterState::in_wait_set, WaiterState::leaving)) {
      return take_interrupt(self) ? EINTR : ETIMEDOUT;
    }
  }
  return 0;
}

// The waiter has kept the monitor from deflating, so the next exit must look at it.
void leave_wait_set(ThreadRecord& self, Lock lock, ObjectWaiter& waiter) {
  if (waiter.fork_generation == fork_generation()) {
    MonitorGuard(lock, lock.load())->wait_set.remove(waiter);
    give_back_waiter(self, waiter);
  }
  ask_for_attention(lock);
}

// A wait, from when it has released the lock until it has it again.
struct Wait {
  ThreadRecord& self;
  Lock lock;
  ObjectWaiter& waiter;
  Entrant entrant;
  std::optional<events::Blocked> blocked{};

  int run(Deadline deadline) {
    blocked.emplace(self, lock.word, BlockKind::monitor_wait);
    const int outcome = await_notify(self, waiter, deadline);
    blocked.reset();
    if (outcome == 0) {
      entrant.enter({});
    } else {
      enter_slow(lock, false, {});
    }
    return outcome;
  }

  // For a thread that leaves without the lock. Nobody will act on a notification that it has had,
  // so the next waiter gets that. The entrant has no waiter if its own clean-up has run.
  void abandon() {
    store_hint(self.parked, false);
    blocked.reset();
    if (entrant.waiter() != nullptr &&
        (waiter.change(WaiterState::in_wait_set, WaiterState::leaving) ||
         waiter.load_state() == WaiterState::leaving)) {
      leave_wait_set(self, lock, waiter);
      Entrant(self, lock).withdraw();
    } else {
      notify(lock, /*all=*/false);
      entrant.withdraw();
    }
  }
};

}  // namespace

uint32_t release_fully(ThreadRecord& self, Lock lock, MarkWord mark, ObjectWaiter* waiter) {
  observe_suspend(lock);
  const uint32_t depth = depth_of(self, lock);
  set_depth(self, lock, 0);
  if (waiter != nullptr) {
    const MonitorGuard monitor(lock, mark);  // Attached, as the caller is the owner.
    monitor->wait_set.push_back(*waiter);
    store_hint(monitor->may_have_waiters, true);
  }
  release_inflated(self, lock, mark, /*yielding=*/waiter == nullptr);
  return depth;
}

void restore_depth(ThreadRecord& self, Lock lock, uint32_t depth) {
  set_depth(self, lock, depth);
  observe_resume(lock);
}

int wait(ThreadRecord& self, Lock lock, Deadline deadline) {
  if (take_interrupt(self)) {
    return EINTR;
  }
  ObjectWaiter* waiter = nullptr;
  for (Nap nap; (waiter = take_waiter(self, lock.word, WaiterState::in_wait_set)) == nullptr;) {
    nap.take();
  }
  const MarkWord mark = inflate_held(self, lock);
  const uint32_t depth = release_fully(self, lock, mark, waiter);
  Wait call{self, lock, *waiter, Entrant(self, lock, monitor_of(mark), *waiter)};
  const int outcome = with_cleanup([](void* left) { static_cast<Wait*>(left)->abandon(); }, &call,
                                   [&] { return call.run(deadline); });
  if (outcome != 0) {
    leave_wait_set(self, lock, *waiter);
  }
  restore_depth(self, lock, depth);
  return outcome;
}

// A thread with an interrupt pending is passed over: it is about to leave by itself.
void notify(Lock lock, bool all) {
  const MarkWord mark = lock.load();
  if (!mark.is_inflated() || !load_hint(g_monitors.items()[mark.monitor()].may_have_waiters)) {
    return;
  }
  const MonitorGuard monitor(lock, mark);
  if (!monitor) {
    return;
  }
  for (ObjectWaiter* waiter = monitor->wait_set.front(); waiter != nullptr;) {
    ObjectWaiter* next = monitor->wait_set.after(*waiter);
    const bool leaving = waiter->request == 0 && is_interrupted(g_threads[waiter->thread]);
    if (!leaving && monitor->notify(*waiter, all)) {
      ask_for_attention(lock);
      next = all ? next : nullptr;
    }
    waiter = next;
  }
  store_hint(monitor->may_have_waiters, !monitor->wait_set.empty());
}

void yield(ThreadRecord& self, Lock lock) {
  const MarkWord mark = lock.load();
  if (mark.is_inflated() && MonitorGuard(lock, mark)->has_entrants()) {
    const uint32_t depth = release_fully(self, lock, mark, nullptr);
    enter_slow(lock, false, {});
    restore_depth(self, lock, depth);
  }
}

mw_thread_t name_of(const ThreadRecord& thread) {
  return shared(thread.life).load() >> ThreadRecord::kSerialShift << kThreadIdBits | thread.id;
}

// The flag shares a word with the record's serial number, so it cannot reach a later thread.
int interrupt(mw_thread_t name) {
  ThreadRecord* thread = g_threads.find(name & MarkWord::kHashed);
  const uint64_t serial = name >> kThreadIdBits;
  if (thread == nullptr || serial == 0 || thread->has_gone()) {
    return ESRCH;
  }
  if (events::hears_every_call()) {
    events::tell_of_call(&Observer::before_interrupt, *thread);
  }
  uint64_t life = 0;
  do {
    life = shared(thread->life).load();
    if (life >> ThreadRecord::kSerialShift != serial) {
      return ESRCH;
    }
  } while (!cas(thread->life, life, life | ThreadRecord::kInterrupted));
  if (ObjectWaiter* waiter = g_waiters.items().find(shared(thread->interruptible).load())) {
    unpark(*waiter);
  }
  return 0;
}

bool take_interrupt(ThreadRecord& self) {
  if (!is_interrupted(self)) {
    return false;
  }
  shared(self.life).fetch_and(~ThreadRecord::kInterrupted);
  if (events::hears_every_call()) {
    events::tell_of_call(&Observer::after_interrupt, self);
  }
  return true;
}

}  // namespace mw
