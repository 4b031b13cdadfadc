/* A Java-style monitor in eight bytes. The manual starts at mw_enter(3). */
#ifndef MARKWORD_MONITOR_H
#define MARKWORD_MONITOR_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include <markword/annotations.h>
#include <markword/internal/fast_path.h>

/* The deepest that one thread can nest one monitor. */
#define MW_MAX_DEPTH MW_INTERNAL_MAX_DEPTH
#define MW_MAX_AGE 15

#ifdef __cplusplus
extern "C" {
#endif

struct timespec; /* Strict C99 has none. */

/* Eight zero bytes are an unlocked monitor. */
typedef struct MW_CAPABILITY("monitor") mw_monitor {
  uint64_t mw_internal_word;
} mw_monitor_t;

/* clang-format off */
#define MW_MONITOR_INIT {0}
/* clang-format on */

/* Names one thread for the life of the process, and is never 0. */
typedef uint64_t mw_thread_t;

typedef enum { MW_UNLOCKED, MW_BIASED, MW_THIN, MW_INFLATED, MW_MARKED } mw_state_t;

MW_INTERNAL_API int mw_enter(mw_monitor_t* monitor) MW_ACQUIRE(monitor);
MW_INTERNAL_API int mw_try_enter(mw_monitor_t* monitor) MW_TRY_ACQUIRE(0, monitor);
MW_INTERNAL_API int mw_enter_until(mw_monitor_t* monitor, clockid_t clock,
                                   const struct timespec* deadline) MW_TRY_ACQUIRE(0, monitor);
MW_INTERNAL_API int mw_exit(mw_monitor_t* monitor) MW_RELEASE(monitor);
MW_INTERNAL_API int mw_yield(mw_monitor_t* monitor) MW_REQUIRES(monitor);

MW_INTERNAL_API int mw_wait(mw_monitor_t* monitor) MW_REQUIRES(monitor);
MW_INTERNAL_API int mw_wait_until(mw_monitor_t* monitor, clockid_t clock,
                                  const struct timespec* deadline) MW_REQUIRES(monitor);
MW_INTERNAL_API int mw_notify(mw_monitor_t* monitor) MW_REQUIRES(monitor);
MW_INTERNAL_API int mw_notify_all(mw_monitor_t* monitor) MW_REQUIRES(monitor);

MW_INTERNAL_API mw_thread_t mw_self(void);
MW_INTERNAL_API int mw_interrupt(mw_thread_t thread);
MW_INTERNAL_API bool mw_interrupted(void);

MW_INTERNAL_API bool mw_holds(const mw_monitor_t* monitor);
MW_INTERNAL_API void mw_assert_held(const mw_monitor_t* monitor) MW_ASSERT_CAPABILITY(monitor);
MW_INTERNAL_API mw_state_t mw_state(const mw_monitor_t* monitor);
MW_INTERNAL_API bool mw_is_idle(const mw_monitor_t* monitor);

MW_INTERNAL_API uint32_t mw_hash(mw_monitor_t* monitor);
MW_INTERNAL_API unsigned mw_age(const mw_monitor_t* monitor);
MW_INTERNAL_API int mw_set_age(mw_monitor_t* monitor, unsigned age);
MW_INTERNAL_API int mw_destroy(mw_monitor_t* monitor);

MW_INTERNAL_API int mw_move(mw_monitor_t* from, mw_monitor_t* to);
MW_INTERNAL_API int mw_forward(mw_monitor_t* from, mw_monitor_t* to);
MW_INTERNAL_API mw_monitor_t* mw_forwardee(const mw_monitor_t* monitor);

/* Prints the reason, and aborts. */
MW_INTERNAL_API __attribute__((noreturn, cold)) void mw_internal_stop_v1(const char* reason);

/* What follows inlines the biased and thin paths. Define MW_NO_INLINE to call the library. */

/* These finish a call that the fast path began. */
MW_INTERNAL_API int mw_internal_finish_enter_v1(mw_monitor_t* monitor);
MW_INTERNAL_API int mw_internal_finish_try_enter_v1(mw_monitor_t* monitor);

MW_INTERNAL_BEGIN_TRUSTED

MW_INTERNAL_INLINE int mw_internal_enter_or_try(mw_monitor_t* monitor, bool wait) {
  switch (mw_internal_fast_enter(mw_internal_self(), &monitor->mw_internal_word, true)) {
    case MW_INTERNAL_ENTERED:
      return 0;
    case MW_INTERNAL_PUBLISHED:
      return wait ? mw_internal_finish_enter_v1(monitor) : mw_internal_finish_try_enter_v1(monitor);
    default:
      return wait ? mw_enter(monitor) : mw_try_enter(monitor);
  }
}

MW_INTERNAL_INLINE int mw_internal_enter(mw_monitor_t* monitor) MW_ACQUIRE(monitor) {
  return mw_internal_enter_or_try(monitor, true);
}

MW_INTERNAL_INLINE int mw_internal_try_enter(mw_monitor_t* monitor) MW_TRY_ACQUIRE(0, monitor) {
  return mw_internal_enter_or_try(monitor, false);
}

MW_INTERNAL_INLINE int mw_internal_exit(mw_monitor_t* monitor) MW_RELEASE(monitor) {
  return mw_internal_fast_exit(mw_internal_self(), &monitor->mw_internal_word) ? 0
                                                                               : mw_exit(monitor);
}

#ifndef MW_NO_INLINE
#define mw_enter(monitor) mw_internal_enter(monitor)
#define mw_try_enter(monitor) mw_internal_try_enter(monitor)
#define mw_exit(monitor) mw_internal_exit(monitor)
#endif

/* The analysis does not follow a cleanup function, so it is told only that the monitor is held. */
MW_INTERNAL_INLINE mw_monitor_t* mw_internal_guard_enter(mw_monitor_t* monitor)
    MW_ASSERT_CAPABILITY(monitor) {
  if (mw_enter(monitor) != 0) {
    mw_internal_stop_v1("MW_GUARD on a monitor that is forwarded, or nested too deeply");
  }
  return monitor;
}

MW_INTERNAL_INLINE void mw_internal_guard_exit(mw_monitor_t* const* guard) { mw_exit(*guard); }

MW_INTERNAL_END_TRUSTED

#define MW_INTERNAL_JOIN(prefix, number) prefix##number
#define MW_INTERNAL_GUARD_NAME(number) MW_INTERNAL_JOIN(mw_internal_guard_, number)

/* A declaration that holds the monitor until the end of the enclosing block. */
#define MW_GUARD(monitor)                                 \
  mw_monitor_t* const MW_INTERNAL_GUARD_NAME(__COUNTER__) \
      __attribute__((cleanup(mw_internal_guard_exit), unused)) = mw_internal_guard_enter(monitor)

#ifdef __cplusplus
}
#endif

#endif
