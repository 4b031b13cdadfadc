/* A thread loses its biases while it is busy on another CPU. By default no poll of its ends with
 * EINTR and no write is cut short. Under any option, it is sent no signal that it blocks. */
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "counters.h"
#include "harness.h"

enum { ROUNDS = 30, WATCHED = 500, PIPE_BYTES = 1 << 20 };

static mw_monitor_t monitors[ROUNDS];
static atomic_int biased, taken;
static int quiet[2], busy[2], signals;
static char bytes[4 * PIPE_BYTES];

static void poll_once(void) {
  struct pollfd watched[WATCHED];
  for (int i = 0; i < WATCHED; i++) {
    watched[i] = (struct pollfd){.fd = quiet[0], .events = POLLIN};
  }
  OK(poll(watched, WATCHED, 0));
}

static void write_much(void) { CHECK_EQ(write(busy[1], bytes, sizeof bytes), sizeof bytes); }

static void* drain(void* arg) {
  static char sink[PIPE_BYTES];
  while (read(busy[0], sink, sizeof sink) > 0) {
  }
  return arg;
}

static void find_no_signal(void) {
  struct signalfd_siginfo info;
  spin(10000);
  CHECK(read(signals, &info, sizeof info) < 0 && errno == EAGAIN);
}

static void just_run(void) {}

static void* owner(void* activity) {
  for (int round = 0; round < ROUNDS; round++) {
    while (mw_state(&monitors[round]) != MW_BIASED) {
      MW_GUARD(&monitors[round]);
    }
    for (biased = round + 1; taken <= round;) {
      ((void (*)(void))activity)();
    }
  }
  return NULL;
}

static void take_over_during(void (*activity)(void)) {
  biased = taken = 0;
  memset(monitors, 0, sizeof monitors);
  const pthread_t thread = spawn(owner, (void*)activity);
  for (int round = 0; round < ROUNDS; round++) {
    AWAIT(biased > round);
    sleep_ms(2);
    MW_GUARD(&monitors[round]);
    taken = round + 1;
  }
  join(thread);
}

int main(void) {
  begin();
  OK(pipe(quiet));
  OK(pipe(busy));
  fcntl(busy[1], F_SETPIPE_SZ,
        PIPE_BYTES); /* A larger pipe only keeps the writer running longer. */
  spawn(drain, NULL);
  take_over_during(poll_once);
  take_over_during(write_much);
  take_over_during(just_run);
  struct sigaction action;
  OK(sigaction(SIGURG, NULL, &action));
  CHECK(action.sa_handler == SIG_DFL);

  sigset_t urgent;
  sigemptyset(&urgent);
  sigaddset(&urgent, SIGURG);
  OK(pthread_sigmask(SIG_BLOCK, &urgent, NULL));
  signals = signalfd(-1, &urgent, SFD_NONBLOCK);
  CHECK(signals >= 0);
  OK(mw_set_option("revocation", "signal"));
  take_over_during(find_no_signal);
  CHECK_EQ(count_of("signal_revocations"), 0);
  CHECK_EQ(count_of("fence_revocations"), 4 * ROUNDS);
  return 0;
}
