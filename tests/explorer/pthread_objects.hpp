// The interposer's functions, and its mutex with the checks that every scenario wants.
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

}  // namespace mw::test
