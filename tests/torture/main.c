/* Usage: torture SECONDS [SEED]
 *
 * Plays bouts under one combination of options after another, and fails on a broken invariant, a
 * hang or growing memory. It is linked to the monitor, and is meant to run under the preload too. A
 * seed repeats the choices, though not the schedule. */
#include <inttypes.h>
#include <linux/membarrier.h>
#include <malloc.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "bout.h"
#include "chance.h"
#include "counters.h"
#include "footprint.h"
#include "harness.h"
#include "settings.h"

/* A bout takes milliseconds. The growth allows for a late peak in the number of threads. */
enum { HANG_SECONDS = 30, SETTLING_BOUTS = 200, ALLOWED_GROWTH_KIB = 512 };

/* Shared with the watching process, which can still read it after any kind of failure. */
struct board {
  _Atomic uint64_t seed; /* Of the current bout. */
  char settings[160];
  const char* volatile doing[MAX_PLAYERS];
};

static void report_counters(void) {
  static const char* const names[] = {
      "biases", "signal_revocations", "fence_revocations", "inflations", "parks", "handoffs"};
  for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
    printf("%s %" PRIu64 "\n", names[i], count_of(names[i]));
  }
  CHECK(count_of("inflations") > 0 && count_of("parks") > 0);
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0) {
    CHECK(count_of("biases") > 0 && count_of("fence_revocations") > 0);
  }
}

/* A huge page or a new arena would look like a leak. False with a sanitizer's allocator. */
static bool steady_the_memory(void) {
  OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
  return mallopt(M_ARENA_MAX, 1) == 1;
}

static void play_for(long seconds, struct board* board) {
  enum { FEWEST_BOUTS = 12 };
  const bool steady = steady_the_memory();
  const struct timespec end = after_ms(CLOCK_MONOTONIC, 1000 * seconds);
  long bouts = 0, acquisitions = 0, settled_kib = 0;
  for (; bouts < FEWEST_BOUTS || !has_passed(CLOCK_MONOTONIC, end); bouts++, board->seed++) {
    apply_settings(board->seed, board->settings, sizeof board->settings);
    seed_chance(board->seed);
    acquisitions += play_bout(board->doing);
    if (bouts == SETTLING_BOUTS) {
      settled_kib = anonymous_kib();
    }
  }
  const long final_kib = anonymous_kib();
  printf("%ld bouts, of which %" PRIu64 " in a row cover every setting; %ld exclusive holds\n",
         bouts, count_settings(), acquisitions);
  report_counters();
  if (!steady || settled_kib == 0) {
    printf("memory is not judged: %s\n", steady ? "too few bouts" : "malloc is not glibc's");
    return;
  }
  printf("memory: %ld KiB once settled, %ld KiB at the end\n", settled_kib, final_kib);
  OK(fflush(stdout));
  CHECK(final_kib - settled_kib <= ALLOWED_GROWTH_KIB);
}

/* Returns the child's wait status. One that hangs is aborted, so that it can leave a core. */
static int watch(pid_t child, const struct board* board) {
  enum { LOOK_MS = 50 };
  int status = 0, idle_ms = 0;
  for (uint64_t seen = board->seed; waitpid(child, &status, WNOHANG) == 0; sleep_ms(LOOK_MS)) {
    const uint64_t seed = board->seed;
    idle_ms = seed == seen ? idle_ms + LOOK_MS : 0;
    seen = seed;
    if (idle_ms == 1000 * HANG_SECONDS) {
      fprintf(stderr, "torture: a bout has hung for %d s\n", HANG_SECONDS);
      OK(kill(child, SIGABRT));
    }
  }
  return status;
}

static void report_failure(int status, const struct board* board) {
  fprintf(stderr, "torture: %s at seed %" PRIu64 ", under%s\n",
          WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Failed", board->seed,
          board->settings);
  for (int seat = 0; seat < MAX_PLAYERS; seat++) {
    if (board->doing[seat]) {
      fprintf(stderr, "  player %d was %s\n", seat, board->doing[seat]);
    }
  }
}

static long number_in(const char* text, const char* meaning) {
  char* end = NULL;
  const long number = strtol(text, &end, 10);
  if (end == text || end[strspn(end, " \t")] != '\0' || number < 0 || number > INT32_MAX) {
    fail("torture: expected %s from 0 to %d, got '%s'\n", meaning, INT32_MAX, text);
  }
  return number;
}

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) {
    fail("usage: torture SECONDS [SEED]\n");
  }
  const long seconds = number_in(argv[1], "a number of seconds");
  struct board* board = map_zeroed(sizeof *board, MAP_SHARED);
  board->seed = argc == 3 ? number_in(argv[2], "a seed") : after_ms(CLOCK_REALTIME, 0).tv_nsec;
  printf("%ld s from seed %" PRIu64 "\n", seconds, board->seed);
  OK(fflush(stdout));

  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    play_for(seconds, board);
    return 0;
  }
  const int status = watch(child, board);
  if (status != 0) {
    report_failure(status, board);
  }
  return status != 0;
}
