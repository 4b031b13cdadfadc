/* Fork handlers lock contended mutexes before fork; afterwards the parent unlocks, and the child
 * unlocks one and re-initialises the other. The child must not hand either to a waiter that no
 * longer exists, and can start threads. */
#include "workloads.h"

static struct counter unlocked_in_child, reset_in_child;
static atomic_int stop;

static void prepare(void) {
  OK(pthread_mutex_lock(&unlocked_in_child.mutex));
  OK(pthread_mutex_lock(&reset_in_child.mutex));
  sleep_ms(1); /* Let the other threads queue up. */
}

static void in_parent(void) {
  OK(pthread_mutex_unlock(&reset_in_child.mutex));
  OK(pthread_mutex_unlock(&unlocked_in_child.mutex));
}

static void in_child(void) {
  arm_watchdog();
  init_with_type(&reset_in_child.mutex, PTHREAD_MUTEX_RECURSIVE);
  OK(pthread_mutex_unlock(&unlocked_in_child.mutex));
}

/* Registered before any shared library's constructor can add its own. */
static void register_early(void) { OK(pthread_atfork(prepare, in_parent, in_child)); }
__attribute__((used, section(".preinit_array"))) static void (*early)(void) = register_early;

static void* user(void* counter) {
  struct counter* c = counter;
  intptr_t bumps = 0;
  warm(&c->mutex);
  for (; !stop; bumps++) {
    bump(c);
    if (bumps % 100 == 0) {
      sleep_us(50);
    }
  }
  return (void*)bumps;
}

int main(void) {
  begin();
  init_with_type(&reset_in_child.mutex, PTHREAD_MUTEX_RECURSIVE);
  pthread_t a = spawn(user, &unlocked_in_child), b = spawn(user, &reset_in_child);
  AWAIT(unlocked_in_child.value && reset_in_child.value);
  pthread_t c = spawn(user, &unlocked_in_child);
  for (int round = 0; round < 20 / slowdown(); round++) {
    pid_t child = fork_watched();
    if (child == 0) {
      OK(try_and_release(&unlocked_in_child.mutex));
      contend(&unlocked_in_child);
      contend(&reset_in_child);
      _exit(0);
    }
    OK(status_of(child));
  }
  stop = 1;
  intptr_t shared_bumps = (intptr_t)join(a) + (intptr_t)join(c), lone_bumps = (intptr_t)join(b);
  CHECK_EQ(unlocked_in_child.value, shared_bumps);
  CHECK_EQ(reset_in_child.value, lone_bumps);
  return 0;
}
