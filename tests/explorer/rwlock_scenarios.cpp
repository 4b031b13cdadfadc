#include "tests/explorer/pthread_objects.hpp"

namespace mw::test {
namespace {

struct TestRwLock {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  Guarded data;

  TestRwLock() {
    lock.__data.__flags = one_of({PTHREAD_RWLOCK_PREFER_READER_NP, PTHREAD_RWLOCK_PREFER_WRITER_NP,
                                  PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP});
    for (int reads = between(0, 3); reads > 0; --reads) {  // Perhaps enough for a bias.
      read_lock();
      unlock();
    }
  }

  [[nodiscard]] bool lets_readers_nest() const {
    return lock.__data.__flags != PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
  }

  void read_lock() { CHECK(interposed_pthread_rwlock_rdlock(&lock) == 0); }
  void write_lock() { CHECK(interposed_pthread_rwlock_wrlock(&lock) == 0); }
  void unlock() { CHECK(interposed_pthread_rwlock_unlock(&lock) == 0); }

  void read() {
    if (!lock_somehow(&lock, interposed_pthread_rwlock_rdlock, interposed_pthread_rwlock_tryrdlock,
                      interposed_pthread_rwlock_clockrdlock)) {
      return;
    }
    if (lets_readers_nest() && one_in(4)) {
      read_lock();
      data.read();
      unlock();
    }
    data.read();
    unlock();
  }

  void write() {
    if (lock_somehow(&lock, interposed_pthread_rwlock_wrlock, interposed_pthread_rwlock_trywrlock,
                     interposed_pthread_rwlock_clockwrlock)) {
      data.write();
      CHECK(!one_in(4) || interposed_pthread_rwlock_rdlock(&lock) == EDEADLK);
      unlock();
    }
  }

  void visit() {
    for (int visits = between(1, 3); visits > 0; --visits) {
      one_in(3) ? write() : read();
    }
  }

  void retire() {
    for (const auto attempt :
         {interposed_pthread_rwlock_tryrdlock, interposed_pthread_rwlock_trywrlock}) {
      CHECK(attempt(&lock) == 0);
      unlock();
    }
  }
};

SCENARIO(rwlock_contention) {
  const Scoped<TestRwLock> lock;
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
