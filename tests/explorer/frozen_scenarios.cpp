// A waiter that a signal handler stops in its sleep holds nobody up, just as on glibc.
#include "tests/explorer/object.hpp"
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
  if (falls_asleep(waiter)) {
    waiter.task.pending_handler = [](int) { g_thawed->await(1); };
    sim::interrupt(waiter);
  }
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

// Others come and go, but none with a call that a waiting writer could hold up for good.
SCENARIO(rwlock_writer_misses_nothing_while_frozen) {
  const Scoped<TestRwLock> lock;
  const Scoped<Progress> thawed;
  g_thawed = &*thawed;
  const auto visit_briefly = [&] {
    const Soon soon;
    const auto call =
        one_of({interposed_pthread_rwlock_clockrdlock, interposed_pthread_rwlock_clockwrlock});
    if (call(&lock->lock, soon.clock, &soon.time) == 0) {
      maybe_dawdle();
      lock->unlock();
    }
  };
  lock->read_lock();
  Crew frozen;
  sim::Thread& writer = sim::threads()[frozen.add([&] {
    lock->write_lock();
    lock->unlock();
  })];
  if (falls_asleep(writer)) {
    writer.task.pending_handler = [](int) { g_thawed->await(1); };
    sim::interrupt(writer);
  }
  Crew others;
  others.add(between(1, 3), visit_briefly);
  maybe_dawdle();
  lock->unlock();
  others.join();
  thawed->advance();
  frozen.join();
  lock->retire();
}

}  // namespace
}  // namespace mw::test
