/* Locks that were never made process-shared lie in memory that a fork shares, however the program
 * has come by it. They exclude as on glibc. */
#include <sys/shm.h>
#include <sys/syscall.h>

#include "racing_tries.h"

enum { READ_WRITE = PROT_READ | PROT_WRITE };

static void race_across_fork(struct arena* a) {
  CHECK(a != MAP_FAILED);
  warm(&a->mutex);
  read_often(&a->rwlock);
  const pid_t child = fork_watched();
  if (child == 0) {
    _exit(race_by_trying(a));
  }
  race_against(child, a);
}

static void* moved(void* memory) {
  void* place = map_zeroed(getpagesize(), MAP_PRIVATE);
  return mremap(memory, getpagesize(), getpagesize(), MREMAP_MAYMOVE | MREMAP_FIXED, place);
}

static void* made_shared_in_place(void) {
  struct arena* a = map_zeroed(sizeof *a, MAP_PRIVATE);
  warm(&a->mutex);
  const int file = memfd_create("arena", 0);
  CHECK_EQ(write(file, a, sizeof *a), sizeof *a);
  return mmap(a, sizeof *a, READ_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
}

static void* attached_segment(void) {
  const int segment = shmget(IPC_PRIVATE, sizeof(struct arena), 0600);
  void* memory = shmat(segment, NULL, 0);
  OK(shmctl(segment, IPC_RMID, NULL));
  return memory;
}

int main(void) {
  const size_t size = sizeof(struct arena);
  begin();
  race_across_fork(map_zeroed(size, MAP_SHARED));
  race_across_fork(
      (void*)syscall(SYS_mmap, 0L, size, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0L));
  race_across_fork(moved(map_zeroed(size, MAP_SHARED)));
  race_across_fork(made_shared_in_place());
  race_across_fork(attached_segment());
  return 0;
}
