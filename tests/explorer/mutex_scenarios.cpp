#include "tests/explorer/pthread_objects.hpp"

namespace mw::test {
namespace {

void lock_again(TestMutex& held) {
  if (held.type() == PTHREAD_MUTEX_RECURSIVE) {
    CHECK(held.lock_somehow());
    held.data.write();
    held.unlock();
  } else if (held.type() == PTHREAD_MUTEX_ERRORCHECK) {
    CHECK(interposed_pthread_mutex_lock(&held.mutex) == EDEADLK);
  } else {
    CHECK(interposed_pthread_mutex_trylock(&held.mutex) == EBUSY);
  }
}

SCENARIO(mutex_freed_by_last_user) {
  struct Counted : TestMutex {
    int users = between(2, 4);
  };
  auto& mutex = create<Counted>();
  const int users = mutex.users;
  const auto use = [&] {
    const Crowding crowding(mutex.word());
    for (int visits = between(0, 2); visits > 0; --visits) {
      mutex.visit();
    }
    mutex.lock();
    if (one_in(3)) {
      lock_again(mutex);
    }
    mutex.data.write();
    const bool last = --mutex.users == 0;
    mutex.unlock();
    if (last) {
      mutex.retire();
      dispose(mutex);
    }
  };
  mutex.choose_type();
  mutex.warm_up();
  Crew crew;
  crew.add(users - 1, use);
  use();
}

// A sleeper that times out needs no wake-up, so it can be done before the unlock has sent one.
SCENARIO(mutex_freed_by_an_impatient_sleeper) {
  auto& mutex = create<TestMutex>();
  mutex.lock();
  Crew crew;
  crew.add([&] {
    for (Soon soon;
         interposed_pthread_mutex_clocklock(&mutex.mutex, soon.clock, &soon.time) != 0;) {
      soon = {};
    }
    mutex.unlock();
    mutex.retire();
    dispose(mutex);
  });
  world::dawdle();
  mutex.unlock();
}

SCENARIO(mutex_unlocked_by_another_thread) {
  const Scoped<TestMutex> mutex;
  Progress locked;
  mutex->warm_up();
  Crew crew;
  crew.add(between(0, 2), [&] { mutex->visit(); });
  crew.add([&] {
    locked.await(1);
    mutex->data.write();
    mutex->unlock();
    mutex->visit();
  });
  {
    const Crowding crowding(mutex->word());
    mutex->lock();
    mutex->data.write();
    locked.advance();
  }
  for (int visits = between(0, 2); visits > 0; --visits) {
    mutex->visit();  // It may still be the owner.
  }
  crew.join();
  mutex->retire();
}

// Each of two threads only ever locks one mutex and unlocks the other.
SCENARIO(mutex_as_semaphore) {
  const Scoped<TestMutex> full;
  const Scoped<TestMutex> empty;
  const int items = between(1, 4);
  const auto pass = [&](TestMutex& from, TestMutex& to) {
    for (int item = 0; item < items; ++item) {
      while (!from.lock_somehow()) {
        world::dawdle();
      }
      full->data.write();
      to.unlock();
    }
  };
  full->warm_up();
  empty->warm_up();
  full->lock();
  Crew crew;
  const bool produces = one_in(2);
  crew.add([&] { produces ? pass(*full, *empty) : pass(*empty, *full); });
  produces ? pass(*empty, *full) : pass(*full, *empty);
  crew.join();
  full->unlock();
  full->retire();
  empty->retire();
}

// Such a program has no exclusion, but on glibc it ends, and the mutex still works. Two unlocks of
// one hold can leave a lock record or an ObjectMonitor behind, until the next lock or the destroy.
SCENARIO(mutex_with_spare_unlocks) {
  const Scoped<TestMutex> mutex;
  const int others = between(1, 3);
  Progress reformed;
  const auto work = [&] {
    for (int calls = between(1, 3); calls > 0; --calls) {
      if (one_in(3) || mutex->lock_somehow()) {
        maybe_dawdle();
        mutex->unlock();
      }
    }
    reformed.advance();
    reformed.await(others + 1);
    mutex->lock();
    mutex->data.write();
    mutex->unlock();
  };
  mutex->warm_up();
  Crew crew;
  crew.add(others, work);
  work();
  crew.join();
  CHECK(interposed_pthread_mutex_destroy(&mutex->mutex) == 0);
}

}  // namespace
}  // namespace mw::test
