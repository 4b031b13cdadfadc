#include "tests/explorer/owned_rwlock.hpp"
#include "tests/explorer/pthread_objects.hpp"

namespace mw::test {
namespace {

template <class Lock>
void contend_for() {
  const Scoped<Lock> lock;
  const auto work = [&] {
    const Crowding crowding(&lock->lock);
    lock->visit();
  };
  Crew crew;
  crew.add(between(1, 4), work);
  work();
  crew.join();
  lock->retire();
}

SCENARIO(rwlock_contention) { contend_for<TestRwLock>(); }
SCENARIO(rwlock_taken_in_turns) { contend_for<TestOwnedRwLock>(); }

// A reader stays until a second one has joined it, whom only a waiting writer may hold back.
SCENARIO(rwlock_writer_gives_up) {
  const Scoped<TestRwLock> lock;
  Progress readers;
  const auto read_together = [&] {
    lock->read_lock();
    readers.advance();
    readers.await(2);
    lock->data.read();
    lock->unlock();
  };
  Crew crew;
  crew.add(between(1, 3), [&] {
    const Soon soon;
    if (interposed_pthread_rwlock_clockwrlock(&lock->lock, soon.clock, &soon.time) == 0) {
      lock->data.write();
      lock->unlock();
    }
  });
  crew.add(read_together);
  read_together();
  crew.join();
  lock->retire();
}

SCENARIO(rwlock_read_released_by_another_thread) {
  const Scoped<TestRwLock> lock;
  Progress locked;
  Crew crew;
  crew.add(between(0, 3), [&] { lock->visit(); });
  crew.add([&] {
    locked.await(1);
    lock->data.read();
    lock->unlock();
  });
  lock->read_lock();
  locked.advance();
  if (one_in(2)) {
    lock->visit();
  }
  crew.join();
  lock->retire();
}

// The others are still inside their unlocks.
SCENARIO(rwlock_freed_by_last_writer) {
  auto& lock = create<TestRwLock>();
  const int others = between(1, 3);
  Progress locked;
  Crew crew;
  crew.add(others, [&] {
    one_in(3) ? lock.write_lock() : lock.read_lock();
    locked.advance();
    lock.data.read();
    lock.unlock();
  });
  locked.await(others);
  lock.write_lock();
  lock.data.write();
  lock.unlock();
  dispose(lock);
}

}  // namespace
}  // namespace mw::test
