// The calls that a library such as libfaketime wraps, to correct deadlines for the time that it
// fakes. If it comes after us in LD_PRELOAD, the program's calls would never reach it.
//
// So each has two routes. The exported function calls such a wrapper if there is one. The wrapper
// calls what it takes for libc's function, and libc's table leads to the straight one.
#pragma once

#include <pthread.h>
#include <threads.h>

#include "lib/preload/export.hpp"

// The wrapper learns a condition's clock from the first two.
#define MW_TIMED_CALLS(X)                                                                  \
  X(pthread_cond_init, pthread_cond_t*, const pthread_condattr_t*)                         \
  X(pthread_cond_destroy, pthread_cond_t*)                                                 \
  X(pthread_cond_timedwait, pthread_cond_t*, pthread_mutex_t*, const timespec*)            \
  X(pthread_cond_clockwait, pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*) \
  X(pthread_mutex_timedlock, pthread_mutex_t*, const timespec*)                            \
  X(pthread_mutex_clocklock, pthread_mutex_t*, clockid_t, const timespec*)                 \
  X(pthread_rwlock_timedrdlock, pthread_rwlock_t*, const timespec*)                        \
  X(pthread_rwlock_timedwrlock, pthread_rwlock_t*, const timespec*)                        \
  X(pthread_rwlock_clockrdlock, pthread_rwlock_t*, clockid_t, const timespec*)             \
  X(pthread_rwlock_clockwrlock, pthread_rwlock_t*, clockid_t, const timespec*)             \
  X(cnd_timedwait, cnd_t*, mtx_t*, const timespec*)                                        \
  X(mtx_timedlock, mtx_t*, const timespec*)                                                \
  MW_OLD_TIMED_CALLS(X)

#ifdef MW_SYMVERS_old_pthread_cond_timedwait
#define MW_OLD_TIMED_CALLS(X) \
  X(old_pthread_cond_timedwait, pthread_cond_t*, pthread_mutex_t*, const timespec*)
#else
#define MW_OLD_TIMED_CALLS(X)
#endif

namespace mw {

namespace straight {
#define MW_DECLARE(name, ...) int name(__VA_ARGS__);
MW_TIMED_CALLS(MW_DECLARE)
#undef MW_DECLARE
}  // namespace straight

// For start-up. Asks `find` for each function's wrapper, or null. An empty version is the default.
void find_time_wrappers(void* (*find)(const char* name, const char* version));

// What libc's table should hold for one of our exported functions.
const void* straight_route(const void* exported);

}  // namespace mw
