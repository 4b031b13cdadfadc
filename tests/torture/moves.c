#include "moves.h"

#include <sys/prctl.h>

#include "chance.h"
#include "harness.h"
#include "settings.h"

static __thread long visits, writes;

void hand_in_counts(struct bout* bout) {
  bout->visits += visits;
  bout->writes += writes;
  visits = writes = 0;
}

struct errand {
  struct bout* bout;
  void (*move)(struct bout*, void*);
  void* argument;
  uint32_t seed;
};

static void* run_errand(void* allocated) {
  const struct errand errand = *(struct errand*)allocated;
  free(allocated);
  seed_chance(errand.seed);
  errand.move(errand.bout, errand.argument);
  hand_in_counts(errand.bout);
  return NULL;
}

pthread_t start_helper(struct bout* bout, void (*move)(struct bout*, void*), void* argument) {
  struct errand* errand = malloc(sizeof *errand);
  CHECK(errand);
  *errand = (struct errand){bout, move, argument, below(INT32_MAX)};
  return spawn(run_errand, errand);
}

static enum patience any_patience(void) { return one_in(2) ? FOREVER : below(3); }

/* ---- Rooms: exclusion ---- */

static struct room* any_room(struct bout* bout) { return &bout->rooms[below(bout->room_count)]; }

static void move_in(struct room* room) {
  CHECK(room->occupant == NULL);
  room->occupant = &visits;
  room->visits++;
  visits++;
}

static void move_out(struct room* room) {
  CHECK(room->occupant == &visits);
  room->occupant = NULL;
}

static bool enter(struct room* room, enum patience patience) {
  const bool entered = acquire(&room->lock, patience);
  if (entered) {
    move_in(room);
  }
  return entered;
}

static void leave(struct room* room) {
  move_out(room);
  release(&room->lock);
}

static void visit_room(struct bout* bout, void* room) {
  (void)bout;
  if (enter(room, any_patience())) {
    dawdle();
    leave(room);
  }
}

static void visit(struct bout* bout) { visit_room(bout, any_room(bout)); }

static void earn_a_bias(struct bout* bout) {
  struct room* room = any_room(bout);
  for (uint32_t left = below(600); left > 0; left--) {
    enter(room, FOREVER);
    leave(room);
  }
}

static void hold_two(struct bout* bout) {
  struct room *first = any_room(bout), *second = any_room(bout);
  if (first < second && enter(first, any_patience())) {
    const bool both = enter(second, any_patience());
    leave(first);
    dawdle();
    if (both) {
      leave(second);
    }
  }
}

/* A monitor's wait and yield give up every level, and must bring them all back. */
static void nest_and_pause(struct bout* bout) {
  struct room* room = any_room(bout);
  struct lock* lock = &room->lock;
  const uint32_t extra = lock->kind == MONITOR || lock->kind == RECURSIVE ? below(4) : 0;
  enter(room, FOREVER);
  for (uint32_t i = 0; i < extra; i++) {
    CHECK(acquire(lock, any_patience()));
    dawdle();
  }
  if (one_in(2)) {
    notify(lock, one_in(2));
  } else if (lock->kind == MONITOR || extra == 0) {
    move_out(room);
    if (lock->kind == MONITOR && one_in(2)) {
      OK(mw_yield(&lock->monitor));
    } else {
      await_notice(lock, BRIEFLY);
    }
    move_in(room);
  }
  for (uint32_t i = 0; i < extra; i++) {
    release(lock);
    dawdle();
  }
  leave(room);
}

static void check_hash(struct room* room) {
  if (room->is_hashed) {
    const uint32_t hash = mw_hash(&room->lock.monitor);
    const uint32_t before = atomic_exchange(&room->hash, hash);
    CHECK(hash != 0 && (before == 0 || before == hash));
  }
}

static void use_the_header(struct bout* bout) {
  struct room* room = any_room(bout);
  check_hash(room);
  enter(room, FOREVER);
  CHECK_EQ(mw_age(&room->lock.monitor), room->age);
  room->age = below(MW_MAX_AGE + 1);
  OK(mw_set_age(&room->lock.monitor, room->age));
  check_hash(room);
  leave(room);
}

static void misuse(struct bout* bout) {
  struct room* room = any_room(bout);
  struct lock* lock = &room->lock;
  if (lock->kind == MONITOR) {
    CHECK_EQ(mw_exit(&lock->monitor), EPERM);
    CHECK_EQ(mw_notify(&lock->monitor), EPERM);
  } else if (lock->kind != NORMAL) {
    CHECK_EQ(pthread_mutex_unlock(&lock->mutex), EPERM);
    CHECK_EQ(pthread_cond_wait(&lock->cond, &lock->mutex), EPERM);
  }
  enter(room, FOREVER);
  if (lock->kind == MONITOR) {
    CHECK_EQ(mw_destroy(&lock->monitor), EBUSY);
  } else if (lock->kind == ERRORCHECK) {
    CHECK_EQ(pthread_mutex_lock(&lock->mutex), EDEADLK);
  } else if (lock->kind == NORMAL) {
    CHECK(!acquire(lock, one_in(8) ? BRIEFLY : NOT_AT_ALL));
  }
  leave(room);
}

static void unlock_room(struct bout* bout, void* room) {
  (void)bout;
  release(&((struct room*)room)->lock);
}

static void unlock_from_another_thread(struct bout* bout) {
  struct room* room = any_room(bout);
  if (room->lock.kind == NORMAL) {
    enter(room, FOREVER);
    move_out(room);
    join(start_helper(bout, unlock_room, room));
  }
}

/* ---- Libraries: readers and writers ---- */

static bool open_library(pthread_rwlock_t* lock, bool to_write, enum patience patience) {
  const struct deadline until = patience == BRIEFLY ? soon() : (struct deadline){0};
  int result = 0;
  if (patience == FOREVER) {
    result = (to_write ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(lock);
  } else if (patience == NOT_AT_ALL) {
    result = (to_write ? pthread_rwlock_trywrlock : pthread_rwlock_tryrdlock)(lock);
  } else {
    result = (to_write ? pthread_rwlock_clockwrlock : pthread_rwlock_clockrdlock)(lock, until.clock,
                                                                                  &until.time);
  }
  return succeeded(result, patience, until);
}

static void read_library(struct bout* bout) {
  struct library* library = &bout->libraries[below(RWLOCKS)];
  for (uint32_t left = one_in(8) ? below(600) : 1; left > 0; left--) {
    if (!open_library(&library->lock, false, left > 1 ? FOREVER : any_patience())) {
      return;
    }
    const long edition = library->edition;
    if (left == 1) {
      visit(bout);
    }
    if (!library->prefers_writers && one_in(8)) {
      OK(pthread_rwlock_rdlock(&library->lock));
      OK(pthread_rwlock_unlock(&library->lock));
    }
    CHECK(edition % 2 == 0 && library->edition == edition);
    OK(pthread_rwlock_unlock(&library->lock));
  }
}

static void write_library(struct bout* bout) {
  struct library* library = &bout->libraries[below(RWLOCKS)];
  if (open_library(&library->lock, true, any_patience())) {
    CHECK(library->edition++ % 2 == 0);
    dawdle();
    CHECK(library->edition++ % 2 == 1);
    writes++;
    OK(pthread_rwlock_unlock(&library->lock));
  }
}

/* ---- The gate: each free token is announced once, so no notification may go astray ---- */

static void release_on_cancel(void* lock) { release(lock); }

/* False if it gave up, which it does without a look at the tokens. */
static bool pass_gate(struct bout* bout, enum patience patience) {
  struct tally* gate = &bout->gate;
  volatile bool notified = true; /* The clean-up handler is reached by longjmp. */
  acquire(&gate->lock, FOREVER);
  pthread_cleanup_push(release_on_cancel, &gate->lock);
  while (notified && gate->count == 0) {
    notified = await_notice(&gate->lock, patience);
  }
  gate->count -= notified;
  pthread_cleanup_pop(1);
  if (!notified) {
    return false;
  }
  visit(bout);
  const bool notify_first = gate->lock.kind == MONITOR || one_in(2);
  acquire(&gate->lock, FOREVER);
  gate->count++;
  if (notify_first) {
    notify(&gate->lock, false);
  }
  release(&gate->lock);
  if (!notify_first) {
    notify(&gate->lock, false);
  }
  return true;
}

static void use_the_gate(struct bout* bout) { pass_gate(bout, one_in(2) ? FOREVER : BRIEFLY); }

static void interrupt_a_player(struct bout* bout) {
  const int result = mw_interrupt(bout->names[below(bout->players)]);
  CHECK(result == 0 || result == ESRCH);
}

static void wait_until_stopped(struct bout* bout, void* name) {
  *(_Atomic mw_thread_t*)name = mw_self();
  if (pass_gate(bout, FOREVER)) {
    hand_in_counts(bout);
    struct lock* lock = &bout->meeting.lock;
    acquire(lock, FOREVER);
    pthread_cleanup_push(release_on_cancel, lock);
    while (await_notice(lock, FOREVER)) {
    }
    pthread_cleanup_pop(1);
  }
}

/* The gate and the meeting are of one kind, so the same means stops a wait on either. */
static void stop_a_waiter(struct bout* bout) {
  _Atomic mw_thread_t name = 0;
  const pthread_t waiter = start_helper(bout, wait_until_stopped, (void*)&name);
  while (name == 0) {
    sleep_us(1);
  }
  use_the_gate(bout);
  OK(bout->gate.lock.kind == MONITOR ? mw_interrupt(name) : pthread_cancel(waiter));
  join(waiter);
}

/* ---- Threads and processes ---- */

/* With its lock records taken, a thread has to hold further locks without one. */
static void run_out_of_records(struct bout* bout) {
  enum { HOARD = 200 };
  static void (*const meanwhile[])(struct bout*) = {visit, nest_and_pause, use_the_header,
                                                    read_library, use_the_gate};
  mw_monitor_t hoard[HOARD] = {MW_MONITOR_INIT};
  const uint32_t held = 32 + below(HOARD - 32);
  for (uint32_t i = 0; i < held; i++) {
    OK(mw_enter(&hoard[i]));
  }
  meanwhile[below(sizeof meanwhile / sizeof meanwhile[0])](bout);
  for (uint32_t i = 0; i < held; i++) {
    OK(mw_exit(&hoard[i]));
    CHECK(mw_is_idle(&hoard[i]));
  }
}

static void change_an_option(struct bout* bout) {
  (void)bout;
  change_a_setting();
}

/* The other threads have vanished, each at any point of any call. */
static void carry_on_in_child(struct bout* bout, struct room* held) {
  OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
  const pthread_t rival = start_helper(bout, visit_room, held);
  dawdle();
  leave(held);
  join(rival);
  for (struct room* room = bout->rooms; room < bout->rooms + bout->room_count; room++) {
    if (enter(room, NOT_AT_ALL)) {
      leave(room);
    } else if (room->lock.kind == NORMAL) {
      room->occupant = NULL;
      release(&room->lock);
      CHECK(enter(room, NOT_AT_ALL));
      leave(room);
    }
  }
  hand_in_counts(bout);
  if (one_in(4)) {
    play_bout(NULL);
  }
}

static void fork_holding_a_lock(struct bout* bout) {
  struct room* room = any_room(bout);
  if (room->lock.kind == RECURSIVE || room->lock.kind == ERRORCHECK) {
    return; /* The child has another id, so as on glibc it could not unlock these. */
  }
  enter(room, FOREVER);
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    carry_on_in_child(bout, room);
    _exit(0);
  }
  leave(room);
  OK(status_of(child));
}

const struct move moves[] = {
    {"visiting a room", visit, 400},
    {"earning a bias", earn_a_bias, 20},
    {"holding two locks", hold_two, 100},
    {"nesting, and waiting or yielding", nest_and_pause, 100},
    {"using the hash and the age", use_the_header, 50},
    {"misusing a lock", misuse, 30},
    {"unlocking from another thread", unlock_from_another_thread, 10},
    {"reading", read_library, 200},
    {"writing", write_library, 50},
    {"passing the gate", use_the_gate, 200},
    {"interrupting a player", interrupt_a_player, 30},
    {"cancelling or interrupting a waiter", stop_a_waiter, 8},
    {"running out of lock records", run_out_of_records, 30},
    {"changing an option", change_an_option, 2},
#ifndef __SANITIZE_ADDRESS__ /* A child can inherit the lock of its allocator, held for good. */
    {"forking", fork_holding_a_lock, 1},
#endif
};
const int move_count = sizeof moves / sizeof moves[0];
