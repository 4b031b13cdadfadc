/* Threads that are known to be blocked, and signal handlers that hold them up. */
#pragma once

#include <fcntl.h>

#include "workloads.h"

static inline int is_asleep(pid_t tid) {
  char path[64], stat[512] = "";
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
  int fd = open(path, O_RDONLY);
  CHECK(fd >= 0 && read(fd, stat, sizeof stat - 1) > 0);
  OK(close(fd));
  return strrchr(stat, ')')[2] == 'S';
}

/* Asleep, and not merely napping: its CPU clock stands still for a millisecond. */
static inline int is_blocked(pthread_t thread, pid_t tid) {
  clockid_t clock;
  OK(pthread_getcpuclockid(thread, &clock));
  struct timespec before = after_ms(clock, 0);
  sleep_ms(1);
  int asleep = is_asleep(tid);
  struct timespec after = after_ms(clock, 0);
  return asleep && before.tv_sec == after.tv_sec && before.tv_nsec == after.tv_nsec;
}

struct launch {
  void* (*body)(void*);
  void* arg;
  atomic_int tid;
};

static inline void* announce_and_run(void* arg) {
  struct launch* launch = arg;
  void* (*body)(void*) = launch->body;
  arg = launch->arg;
  launch->tid = gettid();
  return body(arg);
}

/* Returns once the new thread has blocked. */
static inline pthread_t spawn_blocked(void* (*body)(void*), void* arg) {
  struct launch launch = {body, arg, 0};
  pthread_t thread = spawn(announce_and_run, &launch);
  AWAIT(launch.tid);
  while (!is_blocked(thread, launch.tid)) {
  }
  return thread;
}

static inline void* bump_once(void* counter) {
  bump(counter);
  return NULL;
}

struct flag {
  pthread_mutex_t mutex;
  pthread_cond_t cond;
  int ready;
};

static inline void* wait_until_ready(void* arg) {
  struct flag* flag = arg;
  OK(pthread_mutex_lock(&flag->mutex));
  while (!flag->ready) {
    OK(pthread_cond_wait(&flag->cond, &flag->mutex));
  }
  OK(pthread_mutex_unlock(&flag->mutex));
  return NULL;
}

static inline void handle(int signo, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
  OK(sigaction(signo, &action, NULL));
}

static atomic_int freezes, thaws;

static inline void stay_frozen(int signo) {
  const int saved = errno, round = ++freezes;
  AWAIT(thaws >= round);
  errno = saved;
  (void)signo;
}

/* Holds a thread in a signal handler until thaw(), as a stop-the-world collector does. */
static inline void freeze(pthread_t thread) {
  handle(SIGUSR1, stay_frozen);
  OK(pthread_kill(thread, SIGUSR1));
  AWAIT(freezes > thaws);
}

static inline void thaw(void) { thaws++; }
