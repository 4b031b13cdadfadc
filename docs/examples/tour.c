/* Prints one monitor's mark word as it goes through every state. The low two bits are the tag; the
 * rest of the layout is private, and is shown here only to be looked at. */
#include <inttypes.h>
#include <markword/markword.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static mw_monitor_t monitor = MW_MONITOR_INIT;

static void show(const char* event) {
  static const char* const names[] = {"unlocked", "biased", "thin", "inflated"};
  const uint64_t word = __atomic_load_n(&monitor.mw_internal_word, __ATOMIC_RELAXED);
  printf("%016" PRIx64 "  %-8s  %s\n", word, names[mw_state(&monitor)], event);
}

static void* try_once(void* unused) {
  if (mw_try_enter(&monitor) == 0) {
    show("revoked: a second thread took it");
    mw_exit(&monitor);
  }
  return unused;
}

static void* pass_through(void* unused) {
  MW_GUARD(&monitor);
  return unused;
}

int main(void) {
  pthread_t thread;
  mw_set_option("bias_after", "3");
  show("zero bytes");

  for (int i = 0; i < 3; i++) {
    pass_through(NULL);
    show("a streak counts down");
  }
  mw_enter(&monitor);
  show("the streak earned a bias");
  mw_exit(&monitor);
  show("released, with no write to the word");

  pthread_create(&thread, NULL, try_once, NULL);
  pthread_join(thread, NULL);
  show("released by that thread");

  mw_enter(&monitor);
  show("held, by one compare-and-swap");

  pthread_create(&thread, NULL, pass_through, NULL);
  while (mw_state(&monitor) != MW_INFLATED) {
    sched_yield();
  }
  show("a contender gave up spinning");

  mw_exit(&monitor);
  pthread_join(thread, NULL);
  show("deflated by the last thread out");
}
