#include "lib/monitor/wait_set.hpp"

#include <optional>

#include "futex/cleanup.hpp"
#include "futex/fork.hpp"
#include "lib/monitor/entrant.hpp"
#include "lib/monitor/entry.hpp"
#include "lib/monitor/observed.hpp"
#include "lib/queue/interrupt.hpp"
#include "lib/queue/parking.hpp"

namespace mw {
namespace {

// A wait, from when it has released the lock until it has it again.
struct Wait {
  ThreadRecord& self;
  Lock lock;
  ObjectWaiter& waiter;
  Entrant entrant;
  std::optional<events::Blocked> blocked{};

  int run(Deadline deadline) {
    blocked.emplace(self, lock.word, BlockKind::monitor_wait);
    const int outcome = sleep_while(self, waiter, WaiterState::in_wait_set, deadline);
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

uint32_t release_fully(ThreadRecord& self, Lock lock, MarkWord mark, ObjectWaiter* waiter,
                       Tenure tenure) {
  if (mark.is_awaited()) {
    wake_awaiter(self, lock, tenure);
  }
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

// If the waiter was the last to keep the monitor from deflating, the next exit must look at it.
void leave_wait_set(ThreadRecord& self, Lock lock, ObjectWaiter& waiter) {
  bool was_last = true;
  if (waiter.fork_generation == fork_generation()) {
    {
      const MonitorGuard monitor(lock, lock.load());
      monitor->wait_set.remove(waiter);
      was_last = monitor->wait_set.empty();
    }
    give_back_waiter(self, waiter);
  }
  if (was_last) {
    ask_for_attention(lock);
  }
}

uint32_t suspend(ThreadRecord& self, Lock lock) {
  observe_suspend(lock);
  const uint32_t depth = depth_of(self, lock);
  set_depth(self, lock, 0);
  if (!mw_internal_fast_exit(&self, lock.word)) {
    exit_slow(lock);
  }
  return depth;
}

int resume(ThreadRecord& self, Lock lock, uint32_t depth) {
  const auto entry = mw_internal_fast_enter(&self, lock.word, false);
  const int error =
      entry == MW_INTERNAL_ENTERED ? 0 : enter_slow(lock, entry == MW_INTERNAL_PUBLISHED, {});
  if (error == 0) {
    restore_depth(self, lock, depth);
  }
  return error;
}

int wait(ThreadRecord& self, Lock lock, Deadline deadline) {
  if (const int error = reason_to_leave(self); error != 0) {
    return error;
  }
  ObjectWaiter& waiter = insist_on_waiter(self, lock.word, WaiterState::in_wait_set);
  const MarkWord mark = inflate_held(self, lock);
  const uint32_t depth = release_fully(self, lock, mark, &waiter);
  Wait call{self, lock, waiter, Entrant(self, lock, monitor_of(mark), waiter)};
  const int outcome = with_cleanup([](void* left) { static_cast<Wait*>(left)->abandon(); }, &call,
                                   [&] { return call.run(deadline); });
  if (outcome != 0) {
    leave_wait_set(self, lock, waiter);
  }
  restore_depth(self, lock, depth);
  return outcome;
}

// A thread with an interrupt or a stop pending is passed over: it is about to leave by itself.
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
    const bool leaving = waiter->request == 0 && is_called_away(g_threads[waiter->thread]);
    if (!leaving && monitor->notify(*waiter, all)) {
      ask_for_attention(lock);
      next = all ? next : nullptr;
    }
    waiter = next;
  }
  store_hint(monitor->may_have_waiters, !monitor->wait_set.empty());
}

// Between the release and the entry the lock can be idle, and so be forwarded.
int yield(ThreadRecord& self, Lock lock) {
  const MarkWord mark = lock.load();
  if (mark.is_inflated() && MonitorGuard(lock, mark)->has_entrants()) {
    const uint32_t depth = release_fully(self, lock, mark, nullptr);
    if (const int error = enter_slow(lock, false, {}); error != 0) {
      return error;
    }
    restore_depth(self, lock, depth);
  } else if (mark.is_awaited()) {
    wake_awaiter(self, lock);  // A later yield will find it among the entrants.
  }
  return 0;
}

}  // namespace mw
