/* A thread sleeps in poll, epoll_wait, select, nanosleep, sem_wait or sem_timedwait while another
 * takes over mutexes it used heavily. The program sends no signal, so none of these calls may end
 * early with EINTR. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "harness.h"

enum way { POLL, EPOLL, SELECT, NANOSLEEP, SEM_WAIT, SEM_TIMEDWAIT, WAYS };
enum { COUNT = 8 };

static pthread_mutex_t mutexes[WAYS][COUNT];
static atomic_int sleepy;
static int pipe_fds[2], epoll_fd;
static sem_t sem;

static void* owner(void* arg) {
  enum way way = (enum way)(intptr_t)arg;
  struct pollfd polled = {pipe_fds[0], POLLIN, 0};
  struct epoll_event event;
  struct timespec nap = {0, 100000000}, far = after_ms(CLOCK_REALTIME, 15000);
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(pipe_fds[0], &readable);

  for (int i = 0; i < COUNT; i++) {
    warm(&mutexes[way][i]);
  }
  OK(pthread_mutex_lock(&mutexes[way][0]));
  sleepy++;
  switch (way) {
    case POLL:
      CHECK_EQ(poll(&polled, 1, -1), 1);
      break;
    case EPOLL:
      CHECK_EQ(epoll_wait(epoll_fd, &event, 1, -1), 1);
      break;
    case SELECT:
      CHECK_EQ(select(pipe_fds[0] + 1, &readable, NULL, NULL, NULL), 1);
      break;
    case NANOSLEEP:
      OK(nanosleep(&nap, NULL));
      break;
    case SEM_WAIT:
      OK(sem_wait(&sem));
      break;
    default:
      OK(sem_timedwait(&sem, &far));
      break;
  }
  OK(pthread_mutex_unlock(&mutexes[way][0]));
  return NULL;
}

int main(void) {
  begin();
  struct epoll_event interest = {.events = EPOLLIN};
  OK(pipe(pipe_fds));
  epoll_fd = epoll_create1(0);
  CHECK(epoll_fd >= 0);
  OK(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, pipe_fds[0], &interest));
  OK(sem_init(&sem, 0, 0));

  pthread_t threads[WAYS];
  for (int way = 0; way < WAYS; way++) {
    threads[way] = spawn(owner, (void*)(intptr_t)way);
    AWAIT(sleepy == way + 1);
    sleep_ms(5);
    for (int i = 1; i < COUNT; i++) {
      OK(pthread_mutex_lock(&mutexes[way][i]));
      OK(pthread_mutex_unlock(&mutexes[way][i]));
    }
    if (way != NANOSLEEP) {
      CHECK_EQ(pthread_mutex_trylock(&mutexes[way][0]), EBUSY);
    }
  }
  sleep_ms(5);
  CHECK_EQ(write(pipe_fds[1], "x", 1), 1);
  OK(sem_post(&sem));
  OK(sem_post(&sem));
  for (int way = 0; way < WAYS; way++) {
    join(threads[way]);
  }
  return 0;
}
