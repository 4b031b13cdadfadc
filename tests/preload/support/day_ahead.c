/* A library to preload. Like libfaketime it puts the clocks a day ahead, but it corrects the
 * deadline of every lock call. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

enum { DAY = 24 * 60 * 60 };

int clock_gettime(clockid_t clock, struct timespec* time) {
  const long result = syscall(SYS_clock_gettime, clock, time);
  time->tv_sec += DAY;
  return (int)result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a parameter list. */
#define WRAP(name, parameters, ...)                                        \
  int name parameters {                                                    \
    const struct timespec true_time = {time->tv_sec - DAY, time->tv_nsec}; \
    __typeof__(name)* next = NULL;                                         \
    *(void**)&next = dlsym(RTLD_NEXT, #name);                              \
    return next(__VA_ARGS__, &true_time);                                  \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

typedef const struct timespec* Time;

WRAP(pthread_cond_timedwait, (pthread_cond_t * c, pthread_mutex_t* m, Time time), c, m)
WRAP(pthread_cond_clockwait, (pthread_cond_t * c, pthread_mutex_t* m, clockid_t id, Time time), c,
     m, id)
WRAP(pthread_mutex_timedlock, (pthread_mutex_t * m, Time time), m)
WRAP(pthread_mutex_clocklock, (pthread_mutex_t * m, clockid_t id, Time time), m, id)
WRAP(pthread_rwlock_timedrdlock, (pthread_rwlock_t * l, Time time), l)
WRAP(pthread_rwlock_timedwrlock, (pthread_rwlock_t * l, Time time), l)
WRAP(pthread_rwlock_clockrdlock, (pthread_rwlock_t * l, clockid_t id, Time time), l, id)
WRAP(pthread_rwlock_clockwrlock, (pthread_rwlock_t * l, clockid_t id, Time time), l, id)
WRAP(cnd_timedwait, (cnd_t * c, mtx_t* m, Time time), c, m)
WRAP(mtx_timedlock, (mtx_t * m, Time time), m)
