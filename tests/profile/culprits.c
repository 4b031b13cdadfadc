/* Usage: culprits SCENARIO. Programs in which the lock with the longest wait is not the story. */
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "blocking.h"

enum { BUCKETS = 50, BUCKET_HOLD_MS = 2, SETTINGS_HOLD_MS = 40, HOT_TURNS = 2000000, FLUSHES = 10 };

static pthread_mutex_t settings_lock;
static pthread_mutex_t hot_lock;
static pthread_mutex_t stripes[BUCKETS];

static pthread_mutex_t* new_mutex(void) {
  pthread_mutex_t* mutex = malloc(sizeof(pthread_mutex_t));
  OK(pthread_mutex_init(mutex, NULL));
  return mutex;
}

static pthread_mutex_t* make_bucket(void) { return new_mutex(); }
static pthread_mutex_t* make_session(void) { return new_mutex(); }

static void* use(void* mutex) {
  OK(pthread_mutex_lock(mutex));
  OK(pthread_mutex_unlock(mutex));
  return NULL;
}

static void hold(pthread_mutex_t* mutex, int ms) {
  OK(pthread_mutex_lock(mutex));
  const pthread_t user = spawn_blocked(use, mutex);
  sleep_ms(ms);
  OK(pthread_mutex_unlock(mutex));
  join(user);
}

static void classes(void) {
  hold(&settings_lock, SETTINGS_HOLD_MS);
  hold(make_session(), 0);
  for (int i = 0; i < BUCKETS; i++) {
    hold(make_bucket(), BUCKET_HOLD_MS);
    hold(&stripes[i], 0);
  }
}

static void hot(void) {
  join(spawn(do_nothing, NULL));
  for (int i = 0; i < HOT_TURNS; i++) {
    use(&hot_lock);
  }
}

/* The locks of rows are first used by either this or use(). */
static void* read_row(void* mutex) {
  OK(pthread_mutex_lock(mutex));
  OK(pthread_mutex_unlock(mutex));
  return NULL;
}

static void rows(void) {
  for (int i = 0; i < BUCKETS; i++) {
    pthread_mutex_t* mutex = calloc(1, sizeof(pthread_mutex_t));
    i % 2 == 0 ? use(mutex) : read_row(mutex);
    OK(pthread_mutex_lock(mutex));
    const pthread_t user = spawn_blocked(i % 2 == 0 ? read_row : use, mutex);
    OK(pthread_mutex_unlock(mutex));
    join(user);
  }
}

/* Each of the few long holds is a sample, and one in hundreds of the short ones. */
static void flushes(void) {
  for (int i = 0; i < FLUSHES; i++) {
    OK(pthread_mutex_lock(&hot_lock));
    sleep_ms(10);
    OK(pthread_mutex_unlock(&hot_lock));
  }
  hot();
}

static void* wait_unseen(void* pipe_end) {
  OK(pthread_setname_np(pthread_self(), "unseen"));
  char byte;
  CHECK_EQ(read(*(int*)pipe_end, &byte, 1), 1);
  return NULL;
}

static void* wait_seen(void* mutex) {
  OK(pthread_setname_np(pthread_self(), "seen"));
  return use(mutex);
}

static void unseen(void) {
  int ends[2];
  OK(pipe(ends));
  OK(pthread_mutex_lock(&settings_lock));
  const pthread_t threads[] = {spawn_blocked(wait_unseen, ends),
                               spawn_blocked(wait_seen, &settings_lock)};
  sleep_ms(200);
  CHECK_EQ(write(ends[1], "", 1), 1);
  OK(pthread_mutex_unlock(&settings_lock));
  join(threads[0]);
  join(threads[1]);
}

struct shared {
  pthread_mutex_t mutex;
  sem_t semaphore;
  atomic_int futex;
  atomic_int steps;
};

static void wait_in_child(struct shared* shared) {
  shared->steps++;
  use(&shared->mutex);
  shared->steps++;
  OK(sem_wait(&shared->semaphore));
  shared->steps++;
  OK(syscall(SYS_futex, &shared->futex, FUTEX_WAIT, 2, NULL));
  _exit(0);
}

static void await_step(const struct shared* shared, int step, pid_t child) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/stat", child);
  for (char state = 0; state != 'S'; sleep_ms(10)) {
    AWAIT(shared->steps == step);
    FILE* file = fopen(path, "r");
    CHECK(file && fscanf(file, "%*s %*s %c", &state) == 1);
    OK(fclose(file));
  }
}

static void hold_in_parent(void) {
  struct shared* shared = map_zeroed(sizeof *shared, MAP_SHARED);
  pthread_mutexattr_t attributes;
  OK(pthread_mutexattr_init(&attributes));
  OK(pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED));
  OK(pthread_mutex_init(&shared->mutex, &attributes));
  OK(sem_init(&shared->semaphore, 1, 1));
  OK(pthread_mutex_lock(&shared->mutex));
  OK(sem_wait(&shared->semaphore));
  shared->futex = 2;
  const pid_t child = fork_watched();
  if (child == 0) {
    wait_in_child(shared);
  }
  await_step(shared, 1, child);
  OK(pthread_mutex_unlock(&shared->mutex));
  await_step(shared, 2, child);
  OK(sem_post(&shared->semaphore));
  await_step(shared, 3, child);
  CHECK_EQ(syscall(SYS_futex, &shared->futex, FUTEX_WAKE, 1), 1);
  OK(status_of(child));
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {{"classes", classes}, {"rows", rows},     {"hot", hot},
                   {"flushes", flushes}, {"unseen", unseen}, {"shared", hold_in_parent}};
  arm_watchdog();
  for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof scenarios[0]; i++) {
    if (strcmp(argv[1], scenarios[i].name) == 0) {
      scenarios[i].run();
      return 0;
    }
  }
  return 1;
}
