/* A bout: a few threads make random moves on new locks for some milliseconds, then all is audited.
 *
 * Under steady load a lost wake-up is covered up by the next one. So the threads keep meeting, and
 * one that was left asleep stops the rest for good. */
#pragma once

#include <stdatomic.h>

#include "lock.h"

enum { MAX_PLAYERS = 8, MAX_ROOMS = 6, RWLOCKS = 2, RELICS = 24 };

/* What a lock guards is plain memory: an atomic would add the fences that the lock may lack. */
struct room {
  struct lock lock;
  const void* volatile occupant;
  volatile long visits;
  unsigned age;
  bool is_hashed; /* A hash ends bias, so most rooms never get one. */
  _Atomic uint32_t hash;
};

struct library {
  pthread_rwlock_t lock;
  bool prefers_writers;
  volatile long edition; /* Odd while a writer is in. */
};

/* A lock with a number that its users wait on, or count down. */
struct tally {
  struct lock lock;
  int count;
};

struct bout {
  int players;
  uint32_t moves; /* A bit for each move in play. Rare states need the others left out. */
  int room_count;
  struct room rooms[MAX_ROOMS];
  struct library libraries[RWLOCKS];
  struct tally gate;           /* A semaphore, with its free tokens. */
  struct tally meeting;        /* A barrier, with its arrivals so far. */
  struct tally relics[RELICS]; /* Each player takes each once, and the last one frees it. */
  _Atomic mw_thread_t names[MAX_PLAYERS];
  atomic_long visits, writes; /* What the threads that have finished say that they did. */
};

/* `doing` shows each player's current move. It is null in a forked child, which forks no further.
 * Returns the number of times that a room or library was locked for writing. */
long play_bout(const char* volatile* doing);
