/* What a player can do. Each move starts and ends with no lock held. Within one, locks are taken in
 * the order gate, library, rooms by rising index, so a hang is never a deadlock of the test's. */
#pragma once

#include "bout.h"

struct move {
  const char* name;
  void (*make)(struct bout* bout);
  uint32_t weight;
};

/* Forking comes last. */
extern const struct move moves[];
extern const int move_count;

/* Runs the move in a new thread. */
pthread_t start_helper(struct bout* bout, void (*move)(struct bout*, void*), void* argument);

/* Adds the calling thread's counts to the bout's. */
void hand_in_counts(struct bout* bout);
