/* A task that clone starts with CLONE_VM alone has its creator's thread-local variables. Default
 * locks still keep the two apart. */
#include "racing_tries.h"

int main(void) {
  static struct arena arena;
  static _Alignas(16) char stack[1 << 18];
  begin();
  warm(&arena.mutex);
  read_often(&arena.rwlock);
  const pid_t task = clone(race_by_trying, stack + sizeof stack, CLONE_VM | SIGCHLD, &arena);
  CHECK(task > 0);
  race_against(task, &arena);
  return 0;
}
