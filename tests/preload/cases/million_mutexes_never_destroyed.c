/* A million mutexes at distinct addresses are each wanted by a second thread while held (thousands
 * with a blocked waiter), then unmapped with no destroy call, as std::mutex does. Resident memory
 * must not grow by more than 1 MiB. */
#include "harness.h"

enum { BATCHES = 128, PER_BATCH = 8192, WAITERS = 128, SETTLING_BATCHES = 8, ALLOWED_KIB = 1024 };

static pthread_mutex_t* batch;
static sem_t start[WAITERS];
static sem_t arrived, finished;

static long resident_kib(void) {
  long size, resident;
  FILE* statm = fopen("/proc/self/statm", "r");
  CHECK(statm && fscanf(statm, "%ld %ld", &size, &resident) == 2);
  fclose(statm);
  return resident * (sysconf(_SC_PAGESIZE) / 1024);
}

static void* waiter(void* arg) {
  const struct timespec expired = {-1, 0};
  int self = (int)(intptr_t)arg;
  for (int n = 0; n < BATCHES / slowdown(); n++) {
    OK(sem_wait(&start[self]));
    for (int i = self + WAITERS; i < PER_BATCH; i += WAITERS) {
      CHECK_EQ(pthread_mutex_timedlock(&batch[i], &expired), ETIMEDOUT);
    }
    OK(sem_post(&arrived));
    OK(pthread_mutex_lock(&batch[self]));
    OK(pthread_mutex_unlock(&batch[self]));
    OK(sem_post(&finished));
  }
  return NULL;
}

int main(void) {
  begin();
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t batch_size = (PER_BATCH * sizeof *batch + page - 1) / page * page;
  char* space = map_zeroed(BATCHES * batch_size, MAP_PRIVATE);
  madvise(space, BATCHES * batch_size, MADV_NOHUGEPAGE);
  OK(sem_init(&arrived, 0, 0));
  OK(sem_init(&finished, 0, 0));
  pthread_t threads[WAITERS];
  for (int i = 0; i < WAITERS; i++) {
    OK(sem_init(&start[i], 0, 0));
    threads[i] = spawn(waiter, (void*)(intptr_t)i);
  }

  long baseline = resident_kib(), growth = 0;
  for (int n = 0; n < BATCHES / slowdown(); n++) {
    if (n == SETTLING_BATCHES) {
      baseline = resident_kib();
    }
    if (n == BATCHES / slowdown() - 1) {
      growth = resident_kib() - baseline;
    }
    batch = (pthread_mutex_t*)(space + n * batch_size);
    warm(&batch[0]);
    for (int i = 0; i < PER_BATCH; i++) {
      OK(pthread_mutex_lock(&batch[i]));
    }
    for (int i = 0; i < WAITERS; i++) {
      OK(sem_post(&start[i]));
    }
    for (int i = 0; i < WAITERS; i++) {
      OK(sem_wait(&arrived));
    }
    sleep_us(50);
    for (int i = PER_BATCH - 1; i >= 0; i--) {
      OK(pthread_mutex_unlock(&batch[i]));
    }
    for (int i = 0; i < WAITERS; i++) {
      OK(sem_wait(&finished));
    }
    OK(munmap(batch, batch_size));
  }
  for (int i = 0; i < WAITERS; i++) {
    join(threads[i]);
  }
  if (growth > ALLOWED_KIB) {
    fail("%s:%d: expected growth of at most %d KiB, got %ld\n", __FILE__, __LINE__, ALLOWED_KIB,
         growth);
  }
  return 0;
}
