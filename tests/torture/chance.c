#include "chance.h"

#include <sched.h>
#include <sys/syscall.h>

#include "harness.h"

static __thread unsigned short state[3];

void seed_chance(uint64_t seed) {
  seed = (seed * 0x9e3779b97f4a7c15) >> 16; /* Neighbouring seeds start far apart. */
  memcpy(state, &seed, sizeof state);
}

uint32_t below(uint32_t limit) { return (uint64_t)nrand48(state) * limit >> 31; }

void dawdle(void) {
  const uint32_t choice = below(128);
  if (choice == 0) {
    /* Now and then for long enough that a waiter is due a hand-off. */
    const struct timespec nap = {0, 1000L * below(one_in(16) ? 1500 : 50)};
    syscall(SYS_nanosleep, &nap, NULL);
  } else if (choice == 1) {
    sched_yield();
  } else if (choice < 32) {
    spin((int)below(choice < 4 ? 10000 : 200));
  }
}
