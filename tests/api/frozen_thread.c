/* A collector stops a thread wherever it is, in a signal handler, and then asks about the monitor
 * that the thread keeps using. No answer waits for the thaw, and the hash lasts beyond it. */
#include <markword/markword.h>

#include "blocking.h"

enum { ROUNDS = 200 };

static mw_monitor_t monitors[ROUNDS], waited_on;
static mw_monitor_t* _Atomic in_use;
static mw_monitor_t* _Atomic warmed;
static atomic_int waiting;

static void* mutator(void* unused) {
  for (mw_monitor_t* monitor; (monitor = in_use) != NULL; warmed = monitor) {
    for (int i = 0; i < 1000; i++) {
      OK(mw_enter(monitor));
      if (monitor == &waited_on) {
        OK(mw_yield(monitor)); /* It looks at the queues, under their lock. */
      }
      OK(mw_exit(monitor));
      CHECK(monitor != &waited_on || !mw_is_idle(monitor));
    }
  }
  return unused;
}

static void* waiter(void* unused) {
  MW_GUARD(&waited_on);
  waiting = 1;
  OK(mw_wait(&waited_on));
  return unused;
}

static uint32_t ask_while_frozen(pthread_t thread, mw_monitor_t* monitor) {
  in_use = monitor;
  warmed = NULL;
  AWAIT(warmed == monitor);
  freeze(thread);
  CHECK(!mw_is_idle(monitor) || monitor != &waited_on);
  CHECK(!mw_holds(monitor));
  CHECK(mw_state(monitor) == MW_INFLATED || monitor != &waited_on);
  mw_snapshot_t seen;
  mw_thread_t threads[1];
  const int error = mw_snapshot(monitor, &seen, threads, 1);
  CHECK((error == 0 || error == EAGAIN) && seen.depth <= 1);
  CHECK_EQ(seen.wait_set, error == 0 && monitor == &waited_on);
  OK(mw_set_age(monitor, 5));
  const uint32_t hash = mw_hash(monitor);
  CHECK_EQ(mw_age(monitor), 5);
  thaw();
  return hash;
}

int main(void) {
  begin();
  OK(mw_set_option("bias_after", "0"));
  const pthread_t sleeper = spawn(waiter, NULL);
  AWAIT(waiting);
  in_use = &waited_on;
  const pthread_t thread = spawn(mutator, NULL);
  uint32_t hashes[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    hashes[round] = ask_while_frozen(thread, &monitors[round]);
    const uint32_t hash = ask_while_frozen(thread, &waited_on);
    CHECK_EQ(mw_hash(&waited_on), hash);
  }
  in_use = NULL;
  join(thread);
  for (int round = 0; round < ROUNDS; round++) {
    CHECK(hashes[round] != 0 && mw_hash(&monitors[round]) == hashes[round]);
  }
  {
    MW_GUARD(&waited_on);
    OK(mw_notify(&waited_on));
  }
  join(sleeper);
}
