#include "bout.h"

#include "chance.h"
#include "counters.h"
#include "harness.h"
#include "moves.h"
#include "settings.h"

enum { ROUNDS = 6, MOST_MOVES_IN_A_ROUND = 40, POISON = 0xa5 };

struct player {
  int seat;
  int round;
  const char* volatile* doing;
};

static const struct move* pick_move(const struct bout* bout) {
  const struct move* picked = NULL;
  uint32_t total = 0;
  for (int i = 0; i < move_count; i++) {
    const uint32_t weight = bout->moves >> i & 1 ? moves[i].weight : 0;
    total += weight;
    if (below(total) < weight) {
      picked = &moves[i];
    }
  }
  return picked;
}

/* The last user destroys the lock and overwrites it, while others may still be in their exits. */
static void drop_relic(struct tally* relic) {
  acquire(&relic->lock, FOREVER);
  dawdle();
  if (one_in(16)) {
    await_notice(&relic->lock, BRIEFLY);
  }
  const bool last = --relic->count == 0;
  notify(&relic->lock, true);
  release(&relic->lock);
  if (last) {
    destroy_lock(&relic->lock);
    memset(relic, POISON, sizeof *relic);
  }
}

static void meet(struct bout* bout, int round) {
  struct tally* meeting = &bout->meeting;
  const int everyone = (round + 1) * bout->players;
  acquire(&meeting->lock, FOREVER);
  if (++meeting->count == everyone) {
    notify(&meeting->lock, true);
  }
  while (meeting->count < everyone) {
    await_notice(&meeting->lock, FOREVER);
  }
  release(&meeting->lock);
}

static void play_round(struct bout* bout, void* argument) {
  const struct player* player = argument;
  bout->names[player->seat] = mw_self();
  *player->doing = "dropping a relic";
  for (int i = player->round; i < RELICS; i += ROUNDS) {
    drop_relic(&bout->relics[i]);
  }
  for (uint32_t left = below(MOST_MOVES_IN_A_ROUND); left > 0; left--) {
    const struct move* move = pick_move(bout);
    *player->doing = move->name;
    move->make(bout);
  }
  *player->doing = "waiting for the others";
  meet(bout, player->round);
}

/* Some rounds go to a stand-in, whose biases and thread record outlive it. */
static void play(struct bout* bout, void* argument) {
  struct player* player = argument;
  for (player->round = 0; player->round < ROUNDS; player->round++) {
    if (one_in(8)) {
      join(start_helper(bout, play_round, player));
    } else {
      play_round(bout, player);
    }
  }
  *player->doing = NULL;
}

static void init_library(struct library* library) {
  pthread_rwlockattr_t attr;
  library->prefers_writers = one_in(2);
  OK(pthread_rwlockattr_init(&attr));
  if (library->prefers_writers) {
    OK(pthread_rwlockattr_setkind_np(&attr, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP));
  }
  OK(pthread_rwlock_init(&library->lock, &attr));
  OK(pthread_rwlockattr_destroy(&attr));
}

static void set_up(struct bout* bout, bool may_fork) {
  bout->players = 2 + (int)below(one_in(2) ? 2 : MAX_PLAYERS - 1);
  bout->moves = 1 + below((1U << (may_fork ? move_count : move_count - 1)) - 1);
  if (bout->moves == 1U << (move_count - 1)) {
    bout->moves |= 1; /* Hundreds of forks and nothing else would only be slow. */
  }
  bout->room_count = 1 + (int)below(MAX_ROOMS);
  for (int i = 0; i < bout->room_count; i++) {
    init_lock(&bout->rooms[i].lock);
    bout->rooms[i].is_hashed = one_in(3);
  }
  for (int i = 0; i < RWLOCKS; i++) {
    init_library(&bout->libraries[i]);
  }
  for (int i = 0; i < RELICS; i++) {
    init_lock(&bout->relics[i].lock);
    bout->relics[i].count = bout->players;
  }
  init_lock(&bout->gate.lock);
  bout->meeting.lock = bout->gate.lock; /* An idle lock can be copied. */
  bout->gate.count = 1 + (int)below(2);
}

static void audit_and_destroy(struct bout* bout) {
  long visits = 0, editions = 0;
  for (struct room* room = bout->rooms; room < bout->rooms + bout->room_count; room++) {
    visits += room->visits;
    CHECK_EQ(mw_age(&room->lock.monitor), room->age);
    CHECK(room->hash == 0 || room->hash == mw_hash(&room->lock.monitor));
    destroy_lock(&room->lock);
  }
  for (int i = 0; i < RWLOCKS; i++) {
    editions += bout->libraries[i].edition;
    OK(pthread_rwlock_trywrlock(&bout->libraries[i].lock));
    OK(pthread_rwlock_unlock(&bout->libraries[i].lock));
    OK(pthread_rwlock_destroy(&bout->libraries[i].lock));
  }
  CHECK_EQ(visits, bout->visits);
  CHECK_EQ(editions, 2 * bout->writes);
  for (size_t i = 0; i < sizeof bout->relics; i++) {
    CHECK_EQ(((const unsigned char*)bout->relics)[i], POISON);
  }
  destroy_lock(&bout->gate.lock);
  destroy_lock(&bout->meeting.lock);
}

static int64_t monitors_in_use(void) {
  return (int64_t)(count_of("inflations") - count_of("deflations"));
}

static pid_t first_process;

__attribute__((constructor)) static void note_first_process(void) { first_process = getpid(); }

/* Exactly, except that a forked child also gives back those that its parent's mutexes had. */
static bool monitors_are_back_to(int64_t before) {
  return getpid() == first_process ? monitors_in_use() == before : monitors_in_use() <= before;
}

long play_bout(const char* volatile* doing) {
  struct bout bout = {0};
  struct player players[MAX_PLAYERS];
  const char* volatile unseen[MAX_PLAYERS];
  pthread_t threads[MAX_PLAYERS];
  set_up(&bout, doing != NULL);
  const int tokens = bout.gate.count;
  const int64_t monitors = monitors_in_use();

  for (int seat = 0; seat < MAX_PLAYERS; seat++) {
    players[seat] = (struct player){.seat = seat, .doing = doing ? &doing[seat] : &unseen[seat]};
  }
  for (int seat = 1; seat < bout.players; seat++) {
    threads[seat] = start_helper(&bout, play, &players[seat]);
  }
  play(&bout, &players[0]);
  hand_in_counts(&bout);
  for (int seat = 1; seat < bout.players; seat++) {
    join(threads[seat]);
  }

  CHECK_EQ(bout.gate.count, tokens);
  CHECK(!locks_deflate() || monitors_are_back_to(monitors));
  audit_and_destroy(&bout);
  CHECK(monitors_are_back_to(monitors));
  return bout.visits + bout.writes;
}
