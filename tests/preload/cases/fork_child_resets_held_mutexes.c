/* As an allocator's fork handlers do, a program takes hundreds of mutexes before it forks, and the
 * child initialises them afresh. They work on both sides. */
#include "workloads.h"

enum { ARENAS = 300 };

static struct counter arenas[ARENAS];

static void use_some(void) {
  for (int i = 0; i < ARENAS; i += 100) {
    warm(&arenas[i].mutex);
    contend(&arenas[i]);
  }
}

int main(void) {
  begin();
  for (int i = 0; i < ARENAS; i++) {
    warm(&arenas[i].mutex);
    OK(pthread_mutex_lock(&arenas[i].mutex));
  }
  const pid_t child = fork_watched();
  for (int i = 0; i < ARENAS; i++) {
    OK(child == 0 ? pthread_mutex_init(&arenas[i].mutex, NULL)
                  : pthread_mutex_unlock(&arenas[i].mutex));
  }
  use_some();
  return child != 0 && status_of(child) != 0;
}
