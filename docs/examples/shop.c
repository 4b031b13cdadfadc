/* The service of docs/profiling.md, with two faults for the reader to find. It serves orders until
 * it is killed, and SIGUSR1 makes it take refunds too. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { ACCOUNTS = 4, CLERKS = 8 };

struct account {
  pthread_mutex_t lock;
  long balance;
};

static struct account* accounts[ACCOUNTS];
static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static long turnover;
static atomic_uint orders;

static struct account* open_account(void) {
  struct account* account = calloc(1, sizeof *account);
  pthread_mutex_init(&account->lock, NULL);
  return account;
}

static void ask_bank(void) { usleep(2000); }

static void charge(struct account* account) {
  pthread_mutex_lock(&account->lock);
  ask_bank();
  account->balance -= 1;
  pthread_mutex_lock(&ledger);
  turnover += 1;
  pthread_mutex_unlock(&ledger);
  pthread_mutex_unlock(&account->lock);
}

static void refund(struct account* account) {
  pthread_mutex_lock(&ledger);
  pthread_mutex_lock(&account->lock);
  account->balance += 1;
  turnover -= 1;
  pthread_mutex_unlock(&account->lock);
  pthread_mutex_unlock(&ledger);
}

static void* serve_orders(void* unused) {
  for (;;) {
    charge(accounts[orders++ % ACCOUNTS]);
  }
  return unused;
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* Where Yama lets only an ancestor look. */
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  for (int i = 0; i < ACCOUNTS; i++) {
    accounts[i] = open_account();
  }
  for (int i = 0; i < CLERKS; i++) {
    pthread_t clerk;
    pthread_create(&clerk, NULL, serve_orders, NULL);
  }
  sigwaitinfo(&signals, NULL);
  for (;;) {
    refund(accounts[0]);
  }
}
