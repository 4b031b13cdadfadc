/* Strict C11. Exits with 0 if a monitor and a C11 mutex both work, and prints how many biases the
 * runtime that it is linked to has granted. */
#include <markword/markword.h>
#include <stdio.h>
#include <threads.h>

int main(void) {
  static mw_monitor_t monitor = MW_MONITOR_INIT;
  static mtx_t mutex;
  int errors = mw_set_option("bias_after", "0") | mtx_init(&mutex, mtx_plain);
  for (int i = 0; i < 10; i++) {
    MW_GUARD(&monitor);
    errors |= mtx_lock(&mutex);
    errors |= mw_notify(&monitor);
    errors |= mtx_unlock(&mutex);
  }
  uint64_t biases = 0;
  errors |= mw_get_counter("biases", &biases);
  printf("%s biases=%d\n", mw_version(), (int)biases);
  return errors != 0;
}
