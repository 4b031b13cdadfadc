/* Nothing can be mapped, and the runtime's reserve is used up too, so there is no ObjectMonitor and
 * no waiter to be had. Locks, conditions and time-outs must still work. The calls that cannot do
 * without memory must wait for it, and go on once it is back. */
#include <markword/markword.h>
#include <sys/resource.h>

#include "counters.h"
#include "rwlocks.h"

enum { MORE_THAN_THE_RESERVE_HOLDS = 50000 };

static mw_monitor_t held, hoard[MORE_THAN_THE_RESERVE_HOLDS];
static atomic_int hoarded, hoarder_tid, waits_ended;
static atomic_bool memory_is_back;
static struct counter counter;
static pthread_cond_t cond;
static pthread_rwlock_t rwlock;

static void limit_address_space(bool to_nothing) {
  static struct rlimit usual;
  if (to_nothing) {
    OK(getrlimit(RLIMIT_AS, &usual));
  }
  OK(setrlimit(RLIMIT_AS, &(struct rlimit){to_nothing ? 0 : usual.rlim_cur, usual.rlim_max}));
  if (to_nothing && mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
    skip("RLIMIT_AS is not enforced here");
  }
}

/* glibc keeps the stacks of threads that have ended, and starts later threads on them. */
static void set_stacks_aside(void) {
  enum { STACKS = 8, STACK_SIZE = 256 * 1024 };
  pthread_attr_t attr;
  pthread_t threads[STACKS];
  OK(pthread_attr_init(&attr));
  OK(pthread_attr_setstacksize(&attr, STACK_SIZE));
  OK(pthread_setattr_default_np(&attr));
  for (int i = 0; i < STACKS; i++) {
    threads[i] = spawn(do_nothing, NULL);
  }
  for (int i = 0; i < STACKS; i++) {
    join(threads[i]);
  }
}

/* To hash a monitor that it holds, a thread has to inflate it. */
static void* hoard_monitors(void* arg) {
  hoarder_tid = gettid();
  for (; !memory_is_back; hoarded++) {
    CHECK(hoarded < MORE_THAN_THE_RESERVE_HOLDS);
    OK(mw_enter(&hoard[hoarded]));
    CHECK(mw_hash(&hoard[hoarded]) != 0);
  }
  for (int i = 0; i < hoarded; i++) {
    OK(mw_exit(&hoard[i]));
  }
  return arg;
}

static void* wait_on_a_monitor(void* arg) {
  mw_monitor_t monitor = MW_MONITOR_INIT;
  const struct timespec now = after_ms(CLOCK_MONOTONIC, 0);
  OK(mw_enter(&monitor));
  CHECK_EQ(mw_wait_until(&monitor, CLOCK_MONOTONIC, &now), ETIMEDOUT);
  OK(mw_exit(&monitor));
  waits_ended++;
  return arg;
}

static void* time_out(void* arg) {
  const struct timespec soon = after_ms(CLOCK_MONOTONIC, 2);
  CHECK_EQ(pthread_mutex_clocklock(&counter.mutex, CLOCK_MONOTONIC, &soon), ETIMEDOUT);
  CHECK_EQ(mw_enter_until(&held, CLOCK_MONOTONIC, &soon), ETIMEDOUT);
  CHECK(has_passed(CLOCK_MONOTONIC, soon));
  return arg;
}

static void use_locks(void) {
  contend(&counter);
  take_turns(&counter.mutex, &cond);

  OK(pthread_mutex_lock(&counter.mutex));
  OK(mw_enter(&held));
  join(spawn(time_out, NULL));
  OK(mw_exit(&held));
  const struct timespec soon = after_ms(CLOCK_REALTIME, 2);
  int result = 0;
  while ((result = pthread_cond_timedwait(&cond, &counter.mutex, &soon)) == 0) {
  }
  CHECK_EQ(result, ETIMEDOUT);
  OK(pthread_mutex_unlock(&counter.mutex));

  read_and_keep(&rwlock);
  CHECK_EQ(try_writing_anywhere(&rwlock), EBUSY);
  release_rwlock(&rwlock);
  join(spawn(write_once, &rwlock));
}

int main(void) {
  arm_watchdog();
  set_stacks_aside();
  CHECK(mw_self() != 0); /* Makes the first chunk of thread records. */
  limit_address_space(true);
  const pthread_t hoarder = spawn(hoard_monitors, NULL);
  for (int seen = 0; seen == 0 || !is_asleep(hoarder_tid) || seen != hoarded; sleep_ms(20)) {
    seen = hoarded;
  }
  const pthread_t waiter = spawn(wait_on_a_monitor, NULL);

  const uint64_t inflations = count_of("inflations");
  use_locks();
  CHECK_EQ(count_of("inflations"), inflations);
  CHECK(count_of("parks") > 0); /* A mutex needs no memory to be slept on. */
  CHECK_EQ(waits_ended, 0);

  memory_is_back = true;
  limit_address_space(false);
  join(hoarder);
  join(waiter);
  const uint64_t parks = count_of("parks");
  use_locks();
  CHECK(count_of("parks") > parks);
  CHECK_EQ(count_of("deflations"), count_of("inflations"));
  return 0;
}
