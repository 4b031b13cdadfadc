#include "lib/preload/mutex.hpp"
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
  mutex->lock();
  mutex->data.write();
  locked.advance();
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

// As with fibers, each hold is released by whichever thread comes for it.
SCENARIO(mutex_released_by_any_thread) {
  const Scoped<TestMutex> mutex;
  bool held = false;
  const auto work = [&] {
    for (int visits = between(1, 4); visits > 0; --visits) {
      if (mutex->lock_somehow()) {
        mutex->data.write();
        shared(held).store(true);
        maybe_dawdle();
      }
      if (shared(held).exchange(false)) {
        mutex->unlock();
      }
    }
  };
  Crew crew;
  crew.add(between(1, 3), work);
  work();
  crew.join();
  mutex->retire();
}

// What glibc does with the mutex of a wait on a process-shared condition: it lets go, and takes it
// back as if it had slept. It knows nothing of tokens, marks or queues.
void wait_as_glibc_does(TestMutex& held) {
  auto& fields = held.mutex.__data;
  auto* word = reinterpret_cast<uint32_t*>(&fields.__lock);
  const bool counts = held.type() == PTHREAD_MUTEX_RECURSIVE;
  as_ours(&held.mutex).share_with_glibc();
  if (counts) {
    shared(fields.__count).store(0, kRelaxed);
  }
  shared(fields.__owner).store(0, kRelaxed);
  if (shared(*word).exchange(0) > 1) {
    futex::wake(word);
  }
  maybe_dawdle();
  while (shared(*word).exchange(2) != 0) {
    futex::wait(word, 2);
  }
  CHECK(shared(fields.__owner).exchange(glibc::thread_id(), kRelaxed) == 0);
  if (counts) {
    shared(fields.__count).store(1, kRelaxed);
  }
}

SCENARIO(mutex_shared_with_glibc) {
  const Scoped<TestMutex> mutex;
  const Scoped<bool> was_shared;
  const auto work = [&] {
    for (int visits = between(1, 4); visits > 0; --visits) {
      if (mutex->lock_somehow()) {
        if (one_in(3)) {
          wait_as_glibc_does(*mutex);
          *was_shared = true;
        }
        CHECK(!*was_shared || !as_ours(&mutex->mutex).has_token());
        mutex->data.write();
        mutex->unlock();
      }
    }
  };
  mutex->choose_type();
  mutex->warm_up();
  Crew crew;
  crew.add(between(1, 3), work);
  work();
  crew.join();
  mutex->retire();
}

// Such a program has no exclusion, but on glibc it ends, and the mutex still works. As there, only
// its count of users is wrong for good.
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
  mutex->mutex.__data.__nusers = 0;
  mutex->retire();
}

}  // namespace
}  // namespace mw::test
