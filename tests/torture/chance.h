/* Random choices and delays. None takes a lock, fences or is a cancellation point. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each thread has a sequence of its own. */
void seed_chance(uint64_t seed);
uint32_t below(uint32_t limit);

static inline bool one_in(uint32_t times) { return below(times) == 0; }

/* Usually returns at once. Sometimes it spins, yields the CPU or sleeps. */
void dawdle(void);
