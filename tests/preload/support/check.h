/* Checks, a watchdog and clocks, for cases in C and C++. A case exits with 0 if its behaviour
 * holds, 1 on a failed check, 2 on a hang, and 77 if it does not apply to this machine. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
#include <sys/syscall.h>
#define gettid() ((pid_t)syscall(SYS_gettid))
#endif

enum { WATCHDOG_SECONDS = 20, NOT_APPLICABLE = 77 };

/* Set under an emulator or a sanitizer, it buys more patience and fewer repetitions. */
static inline int slowdown(void) { return getenv("CASES_RUN_SLOWLY") ? 5 : 1; }

/* ---- Checks. They take no lock and allocate nothing. ---- */

__attribute__((noreturn, format(printf, 1, 2))) static inline void fail(const char* format, ...) {
  char text[400];
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  ssize_t ignored = write(STDERR_FILENO, text, strlen(text));
  (void)ignored;
  _exit(1);
}

__attribute__((noreturn)) static inline void skip(const char* reason) {
  dprintf(STDERR_FILENO, "skipped: %s\n", reason);
  _exit(NOT_APPLICABLE);
}

#define CHECK(condition)                                            \
  do {                                                              \
    if (!(condition))                                               \
      fail("%s:%d: expected %s\n", __FILE__, __LINE__, #condition); \
  } while (0)

#define CHECK_EQ(actual, expected)                                                              \
  do {                                                                                          \
    long got_ = (long)(actual), want_ = (long)(expected);                                       \
    if (got_ != want_)                                                                          \
      fail("%s:%d: expected %s == %s (%ld), got %ld\n", __FILE__, __LINE__, #actual, #expected, \
           want_, got_);                                                                        \
  } while (0)

#define OK(call) CHECK_EQ(call, 0)

static inline void on_watchdog(int signo) {
  static const char text[] = "watchdog: the case hung\n";
  ssize_t ignored = write(STDERR_FILENO, text, sizeof text - 1);
  (void)ignored;
  (void)signo;
  _exit(2);
}

static inline void arm_watchdog(void) {
  signal(SIGALRM, on_watchdog);
  alarm(WATCHDOG_SECONDS * slowdown());
}

/* ---- Time ---- */

static inline void sleep_us(long us) {
  struct timespec left = {us / 1000000, us % 1000000 * 1000};
  while (nanosleep(&left, &left) != 0) {
  }
}

static inline void sleep_ms(long ms) { sleep_us(ms * 1000); }

static inline struct timespec after_us(clockid_t clock, long us) {
  struct timespec t;
  OK(clock_gettime(clock, &t));
  long long ns = t.tv_nsec + us * 1000LL;
  t.tv_sec += ns / 1000000000;
  t.tv_nsec = ns % 1000000000;
  return t;
}

static inline struct timespec after_ms(clockid_t clock, long ms) {
  return after_us(clock, ms * 1000);
}

static inline int has_passed(clockid_t clock, struct timespec t) {
  struct timespec now = after_ms(clock, 0);
  return now.tv_sec > t.tv_sec || (now.tv_sec == t.tv_sec && now.tv_nsec >= t.tv_nsec);
}

/* Polls for a condition without using any lock; fails after 10 seconds. */
#define AWAIT(condition)                                                          \
  do {                                                                            \
    struct timespec limit_ = after_ms(CLOCK_MONOTONIC, 10000);                    \
    for (long tries_ = 0; !(condition); tries_++) {                               \
      if (tries_ < 2000)                                                          \
        continue;                                                                 \
      if (has_passed(CLOCK_MONOTONIC, limit_))                                    \
        fail("%s:%d: expected %s within 10 s\n", __FILE__, __LINE__, #condition); \
      sleep_us(20);                                                               \
    }                                                                             \
  } while (0)
