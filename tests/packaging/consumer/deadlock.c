/* Two threads take two monitors in opposite orders, and never end. */
#include <markword/markword.h>
#include <pthread.h>

static mw_monitor_t account, ledger;
static pthread_barrier_t both;

static void* transfer(void* from) {
  MW_GUARD(from);
  pthread_barrier_wait(&both);
  MW_GUARD(from == &account ? &ledger : &account);
  return NULL;
}

int main(void) {
  pthread_t other;
  pthread_barrier_init(&both, NULL, 2);
  pthread_create(&other, NULL, transfer, &ledger);
  transfer(&account);
}
