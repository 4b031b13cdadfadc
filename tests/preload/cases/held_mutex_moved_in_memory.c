/* A structure is moved, as by realloc, while its mutex is held. The mutex is held at its new
 * address, can be unlocked there, and goes on working. */
#include "workloads.h"

static void move_while_held(int type, int used_often) {
  struct counter* from = map_zeroed(sizeof *from, MAP_PRIVATE);
  struct counter* to = map_zeroed(sizeof *to, MAP_PRIVATE);
  init_with_type(&from->mutex, type);
  if (used_often) {
    warm(&from->mutex);
  }
  OK(pthread_mutex_lock(&from->mutex));
  memcpy(to, from, sizeof *to);
  OK(munmap(from, sizeof *from));

  CHECK_EQ(trylock_elsewhere(&to->mutex), EBUSY);
  OK(pthread_mutex_unlock(&to->mutex));
  contend(to);
  OK(pthread_mutex_destroy(&to->mutex));
}

int main(void) {
  begin();
  for (int used_often = 0; used_often < 2; used_often++) {
    move_while_held(PTHREAD_MUTEX_NORMAL, used_often);
    move_while_held(PTHREAD_MUTEX_RECURSIVE, used_often);
    move_while_held(PTHREAD_MUTEX_ERRORCHECK, used_often);
  }
  return 0;
}
