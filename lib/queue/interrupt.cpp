#include "lib/queue/interrupt.hpp"

#include <cerrno>

#include "lib/queue/parking.hpp"

namespace mw {
namespace {

bool has_flag(const ThreadRecord& thread, uint64_t flags) {
  return (shared(thread.life).load() & flags) != 0;
}

}  // namespace

mw_thread_t name_of(const ThreadRecord& thread) {
  return shared(thread.life).load() >> ThreadRecord::kSerialShift << kThreadIdBits | thread.id;
}

// The flag shares a word with the record's serial number, so it cannot reach a later thread.
int interrupt(mw_thread_t name, uint64_t flag) {
  ThreadRecord* thread = g_threads.find(name & ((1U << kThreadIdBits) - 1));
  const uint64_t serial = name >> kThreadIdBits;
  if (thread == nullptr || serial == 0 || thread->has_gone()) {
    return ESRCH;
  }
  if (events::hears_every_call() && flag == ThreadRecord::kInterrupted) {
    events::tell_of_call(&Observer::before_interrupt, *thread);
  }
  uint64_t life = 0;
  do {
    life = shared(thread->life).load();
    if (life >> ThreadRecord::kSerialShift != serial) {
      return ESRCH;
    }
  } while (!cas(thread->life, life, life | flag));
  if (ObjectWaiter* waiter = g_waiters.items().find(shared(thread->interruptible).load())) {
    unpark(*waiter);
  }
  return 0;
}

bool take_interrupt(ThreadRecord& self) {
  if (!has_flag(self, ThreadRecord::kInterrupted)) {
    return false;
  }
  shared(self.life).fetch_and(~ThreadRecord::kInterrupted);
  if (events::hears_every_call()) {
    events::tell_of_call(&Observer::after_interrupt, self);
  }
  return true;
}

void forget_stop(ThreadRecord& self) { shared(self.life).fetch_and(~ThreadRecord::kStopped); }

bool is_called_away(const ThreadRecord& thread) {
  return has_flag(thread, ThreadRecord::kInterrupted | ThreadRecord::kStopped);
}

// A stop request comes first, and leaves an interrupt pending.
int reason_to_leave(ThreadRecord& self, int otherwise) {
  if (has_flag(self, ThreadRecord::kStopped)) {
    return ECANCELED;
  }
  return take_interrupt(self) ? EINTR : otherwise;
}

int sleep_while(ThreadRecord& self, ObjectWaiter& waiter, WaiterState waiting, Deadline deadline,
                bool first_in_line) {
  shared(self.interruptible).store(waiter.handle);
  spin_for_permit(self, waiter, first_in_line);
  for (bool in_time = true; waiter.load_state() == waiting;) {
    if (in_time && !is_called_away(self)) {
      in_time = waiter.parker.take_permit() || park(self, waiter, deadline);
    } else if (waiter.change(waiting, WaiterState::leaving)) {
      return reason_to_leave(self, ETIMEDOUT);
    }
  }
  return 0;
}

}  // namespace mw
