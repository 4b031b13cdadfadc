/* Threads, processes, memory and single lock calls, each checked. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "check.h"

enum { WARM_PAIRS = 5000 };

static inline void spin(int turns) {
  for (volatile int i = 0; i < turns; i++) {
  }
}

/* ---- Threads, processes and memory ---- */

static inline pthread_t spawn(void* (*body)(void*), void* arg) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, body, arg));
  return thread;
}

static inline void* join(pthread_t thread) {
  void* result;
  OK(pthread_join(thread, &result));
  return result;
}

static inline void* do_nothing(void* arg) { return arg; }

/* Arms the watchdog and leaves the single-threaded state for good. */
static inline void begin(void) {
  arm_watchdog();
  join(spawn(do_nothing, NULL));
}

/* fork() drops a pending alarm, so the child gets a watchdog of its own. */
static inline pid_t fork_watched(void) {
  pid_t pid = fork();
  CHECK(pid >= 0);
  if (pid == 0) {
    arm_watchdog();
  }
  return pid;
}

static inline int status_of(pid_t child) {
  int status;
  CHECK_EQ(waitpid(child, &status, 0), child);
  return status;
}

static inline void* map_zeroed(size_t size, int sharing) {
  void* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

/* ---- Mutexes ---- */

static inline void init_with_type(pthread_mutex_t* mutex, int type) {
  pthread_mutexattr_t attr;
  OK(pthread_mutexattr_init(&attr));
  OK(pthread_mutexattr_settype(&attr, type));
  OK(pthread_mutex_init(mutex, &attr));
  OK(pthread_mutexattr_destroy(&attr));
}

/* Makes it likely that the mutex is biased towards the calling thread. */
static inline void warm(pthread_mutex_t* mutex) {
  for (int i = 0; i < WARM_PAIRS; i++) {
    OK(pthread_mutex_lock(mutex));
    OK(pthread_mutex_unlock(mutex));
  }
}

static inline void warm_rwlock(pthread_rwlock_t* lock) {
  for (int i = 0; i < WARM_PAIRS; i++) {
    OK(i % 2 ? pthread_rwlock_rdlock(lock) : pthread_rwlock_wrlock(lock));
    OK(pthread_rwlock_unlock(lock));
  }
}

static inline void* try_and_release(void* mutex) {
  intptr_t result = pthread_mutex_trylock(mutex);
  if (result == 0) {
    OK(pthread_mutex_unlock(mutex));
  }
  return (void*)result;
}

static inline void* just_unlock(void* mutex) {
  return (void*)(intptr_t)pthread_mutex_unlock(mutex);
}

/* What trylock returns in a new thread, which unlocks again on success. */
static inline int trylock_elsewhere(pthread_mutex_t* mutex) {
  return (int)(intptr_t)join(spawn(try_and_release, mutex));
}

/* What unlock returns in a new thread. */
static inline int unlock_elsewhere(pthread_mutex_t* mutex) {
  return (int)(intptr_t)join(spawn(just_unlock, mutex));
}
