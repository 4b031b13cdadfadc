/* Small programs for `markword check`. The first word of a scene's name tells what it must draw:
 * see scenes_test.py. Unless that is a deadlock, none hangs: semaphores, which excuse nothing, make
 * live threads take turns. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "check.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void Step(void);

void add_scene(const char* name, Step* scene);
extern char** scene_arguments;

#define SCENE(name)                                                                     \
  static void name(void);                                                               \
  __attribute__((constructor)) static void add_##name(void) { add_scene(#name, name); } \
  static void name(void)

/* Runs each step in a thread of its own, one after another. All the threads live throughout. */
void run_in_turn(Step* const* steps);
#define IN_TURN(...)                            \
  do {                                          \
    Step* const steps_[] = {__VA_ARGS__, NULL}; \
    run_in_turn(steps_);                        \
  } while (0)

/* The same for one step in `count` threads, which find their numbers in `actor`. */
void run_in_each(int count, Step* step);
extern __thread int actor;

pthread_t start(Step* step);
void finish(pthread_t thread);

pid_t start_process(Step* step);
int finish_process(pid_t pid); /* Returns the wait status. */

/* Returns once two threads, perhaps of two processes, have called it. */
void meet(void);

void* shared_memory(size_t size);
void init_mutex(pthread_mutex_t* mutex, int (*set)(pthread_mutexattr_t*, int), int value);

/* Waits for a signal that never comes. */
void wait_in_vain(pthread_cond_t* condition, pthread_mutex_t* mutex, long ms);

extern pthread_mutex_t culprit_a, culprit_b, culprit_c, gate, bystander;
extern pthread_cond_t changed;
void forward(void);  /* a, then b */
void backward(void); /* b, then a */
void b_then_c(void);
void c_then_a(void);
void gated_forward(void);
void gated_b_then_c(void);
void lock_a(void);
void unlock_a(void);

#define LOCK(mutex) OK(pthread_mutex_lock(mutex))
#define UNLOCK(mutex) OK(pthread_mutex_unlock(mutex))
#define READ(lock) OK(pthread_rwlock_rdlock(lock))
#define WRITE(lock) OK(pthread_rwlock_wrlock(lock))
#define RELEASE(lock) OK(pthread_rwlock_unlock(lock))

/* Macros, so that the calls belong to the scene's own function. */
#define HOLDING(mutex, statement) \
  do {                            \
    LOCK(mutex);                  \
    statement;                    \
    UNLOCK(mutex);                \
  } while (0)
#define READING(lock, statement) \
  do {                           \
    READ(lock);                  \
    statement;                   \
    RELEASE(lock);               \
  } while (0)
#define WRITING(lock, statement) \
  do {                           \
    WRITE(lock);                 \
    statement;                   \
    RELEASE(lock);               \
  } while (0)
#define NEST(outer, inner) HOLDING(outer, HOLDING(inner, ))

#ifdef __cplusplus
}
#endif
