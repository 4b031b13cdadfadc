// A waiter that a signal handler stops in its sleep holds nobody up, just as on glibc.
#include "tests/explorer/await.hpp"
#include "tests/explorer/owned_rwlock.hpp"
#include "tests/explorer/pthread_objects.hpp"
#include "tests/explorer/scheduler.hpp"

namespace mw::test {
namespace {

Progress* g_thawed;

// False if it has ended instead.
bool falls_asleep(const sim::Thread& thread) {
  using State = sim::Thread::State;
  while (thread.state == State::runnable ||
         (thread.state == State::asleep && thread.sleep.until != sim::kNever)) {
    futex::sleep_for(kMillisecond);
  }
  return thread.state == State::asleep;
}

void freeze_in_its_sleep(sim::Thread& thread) {
  if (falls_asleep(thread)) {
    thread.task.pending_handler = [](int) { g_thawed->await(1); };
    sim::interrupt(thread);
  }
}

template <class Lock>
void pass_a_frozen_waiter() {
  const Scoped<Lock> lock;
  const Scoped<Progress> thawed;
  g_thawed = &*thawed;
  const auto insist = [&] {
    lock->lock();
    lock->data.write();
    lock->unlock();
  };
  lock->lock();
  Crew frozen;
  sim::Thread& waiter = sim::threads()[frozen.add(insist)];
  if (falls_asleep(waiter) && one_in(2)) {
    lock->unlock();  // If it is overtaken now, it is soon due a hand-off.
    lock->lock();
  }
  freeze_in_its_sleep(waiter);
  Crew others;
  others.add(between(1, 3), insist);
  world::dawdle();
  lock->unlock();
  if (one_in(2)) {
    insist();
  }
  others.join();
  thawed->advance();
  frozen.join();
  lock->retire();
}

SCENARIO(mutex_passes_a_frozen_waiter) { pass_a_frozen_waiter<TestMutex>(); }

SCENARIO(monitor_passes_a_frozen_waiter) { pass_a_frozen_waiter<ObjectAsMutex>(); }

// Freezes a writer that waits for the lock, and thaws it after `meanwhile`.
template <class Meanwhile>
void with_a_frozen_writer(TestRwLock& lock, Meanwhile meanwhile) {
  const Scoped<Progress> thawed;
  g_thawed = &*thawed;
  Crew frozen;
  freeze_in_its_sleep(sim::threads()[frozen.add([&] {
    lock.write_lock();
    lock.unlock();
  })]);
  meanwhile();
  thawed->advance();
  frozen.join();
  lock.retire();
}

SCENARIO(rwlock_readers_leave_a_frozen_writer) {
  const Scoped<TestRwLock> lock;
  Progress reading;
  Progress may_leave;
  Crew readers;
  readers.add(2, [&] {
    lock->read_lock();
    lock->unlock();
    lock->read_lock();
    reading.advance();
    may_leave.await(1);
    maybe_dawdle();
    lock->unlock();
  });
  reading.await(2);
  with_a_frozen_writer(*lock, [&] {
    may_leave.advance();
    readers.join();
  });
}

SCENARIO(rwlock_writer_gives_up_beside_a_frozen_one) {
  const Scoped<TestRwLock> lock;
  const auto visit_briefly = [&] {
    const Soon soon;
    const auto call =
        one_of({interposed_pthread_rwlock_clockrdlock, interposed_pthread_rwlock_clockwrlock});
    if (call(&lock->lock, soon.clock, &soon.time) == 0) {
      world::dawdle();
      lock->unlock();
    }
  };
  lock->write_lock();
  with_a_frozen_writer(*lock, [&] {
    Crew others;
    others.add(between(1, 3), visit_briefly);
    maybe_dawdle();
    lock->unlock();
    others.join();
    if (lock->lock.__data.__flags == PTHREAD_RWLOCK_PREFER_READER_NP) {
      lock->read_lock();
      lock->unlock();
    }
  });
}

// A wake-up finds a frozen waiter out of the kernel's queue, so only a changed word can tell it.
SCENARIO(rwlock_turn_comes_to_frozen_waiters) {
  const Scoped<TestOwnedRwLock> lock;
  const Scoped<Progress> thawed;
  g_thawed = &*thawed;
  const auto visit = [&](bool may_wait_for_ever) {
    const Soon soon;
    const bool writes = one_in(2);
    const auto block = writes ? mw_write_lock : mw_read_lock;
    const auto timed = writes ? mw_write_lock_until : mw_read_lock_until;
    if ((may_wait_for_ever ? block(&lock->lock) : timed(&lock->lock, soon.clock, &soon.time)) ==
        0) {
      writes ? lock->data.write() : lock->data.read();
      CHECK((writes ? mw_write_unlock : mw_read_unlock)(&lock->lock) == 0);
    }
  };
  const bool writes = one_in(2);
  CHECK((writes ? mw_write_lock : mw_read_lock)(&lock->lock) == 0);
  Crew frozen;
  for (int waiters = between(1, 3); waiters > 0; --waiters) {
    freeze_in_its_sleep(sim::threads()[frozen.add([&] { visit(true); })]);
  }
  Crew others;
  others.add(between(0, 3), [&] { visit(false); });
  maybe_dawdle();
  CHECK((writes ? mw_write_unlock : mw_read_unlock)(&lock->lock) == 0);
  others.join();
  thawed->advance();
  frozen.join();
  lock->retire();
}

// A try returns, wherever another thread has been stopped in the first call on the lock.
SCENARIO(rwlock_passes_a_frozen_first_caller) {
  const Scoped<TestOwnedRwLock> lock;
  const Scoped<Progress> thawed;
  g_thawed = &*thawed;
  const auto try_to_write = [&] {
    CHECK(mw_try_write_lock(&lock->lock) == EBUSY || mw_write_unlock(&lock->lock) == 0);
  };
  Crew frozen;
  sim::Thread& first = sim::threads()[frozen.add(try_to_write)];
  for (int steps = between(0, 60); steps > 0; --steps) {
    sim::switch_point(nullptr);
  }
  first.task.pending_handler = [](int) { g_thawed->await(1); };
  try_to_write();
  thawed->advance();
  frozen.join();
  lock->retire();
}

// One writer arrives just as another enters. Readers that overlap would starve it, unless it still
// holds new ones back after that write.
SCENARIO(rwlock_late_writer_holds_readers_back) {
  const Scoped<TestOwnedRwLock> lock;
  Progress reading;
  Progress may_leave;
  const auto write = [&] {
    CHECK(mw_write_lock(&lock->lock) == 0);
    may_leave.await(1);
    CHECK(mw_write_unlock(&lock->lock) == 0);
  };
  const auto read = [&] {
    CHECK(mw_read_lock(&lock->lock) == 0);
    reading.advance();
    may_leave.await(2);
    CHECK(mw_read_unlock(&lock->lock) == 0);
  };
  Crew crew;
  CHECK(mw_read_lock(&lock->lock) == 0);
  const sim::Thread& early = sim::threads()[crew.add(write)];
  CHECK(falls_asleep(early));
  CHECK(mw_read_unlock(&lock->lock) == 0);
  const sim::Thread& late = sim::threads()[crew.add(write)];
  for (int looks = 0; looks < 2; ++looks) {  // Whichever enters may wake the other.
    CHECK(falls_asleep(early) && falls_asleep(late));
  }
  CHECK(falls_asleep(sim::threads()[crew.add(read)]));
  may_leave.advance();
  reading.await(1);
  CHECK(mw_try_read_lock(&lock->lock) == EBUSY);
  may_leave.advance();
  crew.join();
  lock->retire();
}

SCENARIO(await_passes_a_frozen_awaiter) {
  struct Gate : Object {
    bool open = false;
  };
  const Scoped<Gate> gate;
  const Scoped<Progress> thawed;
  g_thawed = &*thawed;
  const auto pass = [&] {
    gate->enter();
    CHECK(await(*gate, [&] { return gate->open; }) == 0);
    gate->exit();
  };
  Crew frozen;
  sim::Thread& awaiter = sim::threads()[frozen.add(pass)];
  CHECK(falls_asleep(awaiter));
  awaiter.task.pending_handler = [](int) { g_thawed->await(1); };
  sim::interrupt(awaiter);
  Crew others;
  others.add(between(1, 3), pass);
  world::dawdle();
  gate->enter();
  gate->open = true;
  gate->exit();
  others.join();
  thawed->advance();
  frozen.join();
  gate->retire();
}

}  // namespace
}  // namespace mw::test
