/* Semaphores, barriers, once and futex calls are only watched. Their errors, their cancellation
 * points and their results are glibc's, whether waits are recorded or not. */
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "blocking.h"

static sem_t semaphore;
static pthread_barrier_t barrier;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_int routines;

#define FAILS(call, error) ((call) == -1 && errno == (error))

static void* take(void* unused) { return FAILS(sem_wait(&semaphore), EINTR) ? &semaphore : unused; }

static void* take_when_cancelled(void* deadline) {
  OK(pthread_cancel(pthread_self()));
  OK(deadline != NULL ? sem_timedwait(&semaphore, deadline) : sem_wait(&semaphore));
  return NULL;
}

static void ignore(int signo) { (void)signo; }

static void semaphores(void) {
  const struct timespec invalid = {0, -1};
  struct timespec soon = after_ms(CLOCK_REALTIME, 1);
  OK(sem_init(&semaphore, 0, 1));
  CHECK(FAILS(sem_timedwait(&semaphore, &invalid), EINVAL));
  CHECK(join(spawn(take_when_cancelled, NULL)) == PTHREAD_CANCELED);
  CHECK(join(spawn(take_when_cancelled, &soon)) == PTHREAD_CANCELED);
  OK(sem_trywait(&semaphore)); /* None of those has taken it. */
  CHECK(FAILS(sem_trywait(&semaphore), EAGAIN));
  CHECK(FAILS(sem_timedwait(&semaphore, &soon), ETIMEDOUT));

  pthread_t taker = spawn_blocked(take, NULL);
  OK(pthread_cancel(taker));
  CHECK(join(taker) == PTHREAD_CANCELED);

  OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL));
  taker = spawn_blocked(take, NULL);
  OK(pthread_kill(taker, SIGUSR1));
  CHECK(join(taker) == &semaphore);
}

static void* take_and_keep_errno(void* unused) {
  errno = EDOM;
  OK(sem_wait(&semaphore));
  CHECK_EQ(errno, EDOM);
  return unused;
}

static void* arrive(void* unused) {
  const int result = pthread_barrier_wait(&barrier);
  CHECK(result == 0 || result == PTHREAD_BARRIER_SERIAL_THREAD);
  return result != 0 ? &barrier : unused;
}

static void stall_the_first_time(void) {
  while (routines++ == 0) {
    pause();
  }
}

static void* run_once(void* unused) {
  OK(pthread_once(&once, stall_the_first_time));
  return unused;
}

int main(void) {
  begin();
  semaphores();
  const pthread_t taker = spawn_blocked(take_and_keep_errno, NULL);
  OK(sem_post(&semaphore));
  join(taker);

  OK(pthread_barrier_init(&barrier, NULL, 2));
  const pthread_t early = spawn_blocked(arrive, NULL);
  const int serial = arrive(NULL) != NULL;
  CHECK_EQ(serial + (join(early) != NULL), 1);

  const pthread_t first = spawn_blocked(run_once, NULL);
  const pthread_t second = spawn_blocked(run_once, NULL);
  OK(pthread_cancel(first));
  CHECK(join(first) == PTHREAD_CANCELED && join(second) == NULL);
  run_once(NULL);
  CHECK_EQ(routines, 2);

  int word = 1;
  CHECK(FAILS(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 2, NULL), EAGAIN));
  CHECK(
      FAILS(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){0, 1}), ETIMEDOUT));
  CHECK(FAILS(syscall(SYS_futex, NULL, FUTEX_WAIT_PRIVATE, 0, NULL), EFAULT));
  CHECK(FAILS(syscall(SYS_futex, &word, FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, NULL, 0), EINVAL));
  return 0;
}
