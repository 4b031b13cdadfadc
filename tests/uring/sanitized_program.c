/* A user's event loop, for ThreadSanitizer. It is correct unless its argument is "race" or
 * "inversion". */
#include <markword/uring.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { TURNS = 200 };

static struct io_uring ring;
static mw_uring_t* loop;
static mw_monitor_t monitor;
static int turn;
static atomic_bool partner_has_written; /* Relaxed, so that it orders nothing. */

static void complete(int status) {
  mw_uring_completion_t done;
  while (status == EINPROGRESS && mw_uring_next(loop, &done) == EAGAIN) {
    io_uring_submit_and_wait(&ring, 1);
    for (struct io_uring_cqe* cqe = NULL; io_uring_peek_cqe(&ring, &cqe) == 0;) {
      mw_uring_claim(loop, cqe);
      io_uring_cqe_seen(&ring, cqe);
    }
  }
}

/* The second request has to queue behind the first, and so comes by a completion. */
static void enter_by_completion(void) {
  complete(mw_uring_enter(loop, &monitor, 1));
  const int status = mw_uring_enter(loop, &monitor, 2);
  mw_exit(&monitor);
  complete(status);
}

static void* take_turns(void* unused) {
  MW_GUARD(&monitor);
  for (int round = 0; round < TURNS; ++round) {
    ++turn;
    atomic_store_explicit(&partner_has_written, true, memory_order_relaxed);
    mw_notify(&monitor);
    mw_wait(&monitor);
  }
  return unused;
}

static void nest_both_ways(void) {
  static mw_monitor_t other;
  enter_by_completion();
  mw_enter(&other);
  mw_exit(&monitor);
  MW_GUARD(&monitor);
  mw_exit(&other);
}

int main(int argc, char** argv) {
  const char* mistake = argc > 1 ? argv[1] : "";
  if (io_uring_queue_init(8, &ring, 0) != 0) {
    puts("skipped: cannot set up io_uring");
    return 77;
  }
  pthread_t partner = 0;
  if (mw_uring_create(&loop, &ring, 0) != 0 ||
      pthread_create(&partner, NULL, take_turns, NULL) != 0) {
    return 1;
  }
  while (!atomic_load_explicit(&partner_has_written, memory_order_relaxed)) {
    sched_yield();
  }
  if (strcmp(mistake, "race") == 0) {
    ++turn;
  }

  enter_by_completion();
  mw_enter(&monitor);
  for (int round = 0; round < TURNS; ++round) {
    if (round > 0) {
      complete(mw_uring_wait(loop, &monitor, 3));
    }
    ++turn;
    mw_notify(&monitor);
  }
  int depth = 0;
  while (mw_exit(&monitor) == 0) {
    ++depth;
  }
  pthread_join(partner, NULL);

  if (strcmp(mistake, "inversion") == 0) {
    nest_both_ways();
  }
  return depth == 2 && turn == 2 * TURNS ? 0 : 1;
}
