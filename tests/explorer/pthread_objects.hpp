// The interposer's functions, and its objects with the checks that every scenario wants.
#pragma once

#include <pthread.h>

#include "tests/explorer/scenario.hpp"

#define DECLARE_INTERPOSED(name) extern "C" decltype(name) interposed_##name
DECLARE_INTERPOSED(pthread_mutex_lock);
DECLARE_INTERPOSED(pthread_mutex_trylock);
DECLARE_INTERPOSED(pthread_mutex_clocklock);
DECLARE_INTERPOSED(pthread_mutex_unlock);
DECLARE_INTERPOSED(pthread_mutex_destroy);
DECLARE_INTERPOSED(pthread_cond_wait);
DECLARE_INTERPOSED(pthread_cond_clockwait);
DECLARE_INTERPOSED(pthread_cond_signal);
DECLARE_INTERPOSED(pthread_cond_broadcast);
DECLARE_INTERPOSED(pthread_cond_destroy);
DECLARE_INTERPOSED(pthread_rwlock_rdlock);
DECLARE_INTERPOSED(pthread_rwlock_tryrdlock);
DECLARE_INTERPOSED(pthread_rwlock_clockrdlock);
DECLARE_INTERPOSED(pthread_rwlock_wrlock);
DECLARE_INTERPOSED(pthread_rwlock_trywrlock);
DECLARE_INTERPOSED(pthread_rwlock_clockwrlock);
DECLARE_INTERPOSED(pthread_rwlock_unlock);
#undef DECLARE_INTERPOSED

namespace mw::test {

struct TestMutex {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  Guarded data;

  int& type() { return mutex.__data.__kind; }
  void choose_type() {
    type() = one_of({PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK});
  }

  void lock() { CHECK(interposed_pthread_mutex_lock(&mutex) == 0); }
  void unlock() { CHECK(interposed_pthread_mutex_unlock(&mutex) == 0); }
  bool lock_somehow() {
    return test::lock_somehow(&mutex, interposed_pthread_mutex_lock,
                              interposed_pthread_mutex_trylock, interposed_pthread_mutex_clocklock);
  }

  void visit() {
    if (lock_somehow()) {
      data.write();
      unlock();
    }
  }

  void warm_up() {
    for (int uses = between(0, 3); uses > 0; --uses) {
      lock();
      unlock();
    }
  }

  void retire() { CHECK(interposed_pthread_mutex_destroy(&mutex) == 0); }
};

struct TestCondition {
  pthread_cond_t cond = PTHREAD_COND_INITIALIZER;

  void wait(TestMutex& held) { CHECK(interposed_pthread_cond_wait(&cond, &held.mutex) == 0); }

  // False after a time-out.
  bool wait_briefly(TestMutex& held) {
    const Soon soon;
    const int error = interposed_pthread_cond_clockwait(&cond, &held.mutex, soon.clock, &soon.time);
    CHECK(error == 0 || error == ETIMEDOUT);
    return error == 0;
  }

  void signal() { CHECK(interposed_pthread_cond_signal(&cond) == 0); }
  void broadcast() { CHECK(interposed_pthread_cond_broadcast(&cond) == 0); }
  void retire() { CHECK(interposed_pthread_cond_destroy(&cond) == 0); }
};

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

}  // namespace mw::test
