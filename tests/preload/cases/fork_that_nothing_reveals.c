/* The kernel refuses MADV_WIPEONFORK, and the program calls _Fork, which runs no handlers. In the
 * child, locks still keep the forking thread and a new one apart. */
#include "filters.h"
#include "racing_tries.h"

static void start_again_without_madvise(char* program) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
  };
  apply_filter(rules, sizeof rules / sizeof rules[0], EVERY_THREAD);
  execl(program, program, "again", (char*)NULL);
  fail("cannot run %s\n", program);
}

static void* rival(void* arena) {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  warm(&own); /* Before it meets the other thread, whose bias it would then end. */
  race_by_trying(arena);
  return NULL;
}

int main(int argc, char** argv) {
  static struct arena arena;
  if (argc == 1) {
    start_again_without_madvise(argv[0]);
  }
  warm(&arena.mutex);
  read_often(&arena.rwlock);
  const pid_t child = _Fork();
  CHECK(child >= 0);
  arm_watchdog();
  if (child == 0) {
    const pthread_t thread = spawn(rival, &arena);
    race_by_trying(&arena);
    join(thread);
    CHECK_EQ(arena.under_mutex, 2 * racing_rounds());
    _exit(0);
  }
  return status_of(child) != 0;
}
