/* A second thread takes a mutex for the first time while its only user so far is locking and
 * unlocking it at full speed. The two must never be inside together, and no increment may be
 * lost. */
#include "workloads.h"

int main(void) {
  begin();
  for (int owner = 0; owner < 10; owner++) {
    take_over_busy_mutexes(40, NULL, NULL);
  }
  return 0;
}
