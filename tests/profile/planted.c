/* Usage: planted SCENARIO. Contention whose locks, functions and threads are known beforehand.
 * A holder lets go only once its waiters are asleep, so a loaded machine changes no count. */
#include <fcntl.h>

#include "harness.h"

/* Keeps its name and its frame whatever the optimiser does. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the star is no operator. */
#define SITE(name, call)                               \
  __attribute__((noinline)) void* name(void* object) { \
    OK(call);                                          \
    return object;                                     \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

enum { HOLD_MS = 100, CONDITIONS = 500 };

static pthread_mutex_t hot_lock;
static pthread_mutex_t handed_over;
static pthread_mutex_t forks[3];
static pthread_rwlock_t index_lock;
static struct {
  long entries[8];
  pthread_mutex_t lock;
} cache;
static pthread_mutex_t work_lock;
static pthread_cond_t work_ready;
static atomic_int work_done;
static pthread_barrier_t seated;

static int pass_through(pthread_mutex_t* mutex) {
  return pthread_mutex_lock(mutex) | pthread_mutex_unlock(mutex);
}

static int await_work(void) {
  OK(pthread_mutex_lock(&work_lock));
  while (!work_done) {
    OK(pthread_cond_wait(&work_ready, &work_lock));
  }
  return pthread_mutex_unlock(&work_lock);
}

static int take_two(pthread_mutex_t* left) {
  OK(pthread_mutex_lock(left));
  pthread_barrier_wait(&seated);
  return pthread_mutex_lock(&forks[(left - forks + 1) % 3]);
}

static int lock_briefly(pthread_mutex_t* mutex) {
  const struct timespec deadline = after_ms(CLOCK_REALTIME, HOLD_MS);
  return pthread_mutex_timedlock(mutex, &deadline) != ETIMEDOUT;
}

SITE(want_hot, pass_through(object))
SITE(want_cache, pass_through(object) * 2)
SITE(want_heap, pass_through(object) * 3)
SITE(want_index, pthread_rwlock_rdlock(object) | pthread_rwlock_unlock(object))
SITE(handle_request, want_hot(object) != object)
SITE(hog_hot, (sleep_ms(HOLD_MS), pthread_mutex_unlock(object)))
SITE(rebuild_index, pthread_rwlock_unlock(object))
SITE(idle_worker, await_work())
SITE(dine, take_two(object))
SITE(give_up, lock_briefly(object))

struct Start {
  const char* name;
  void* (*body)(void*);
  void* object;
  atomic_int tid;
};

static void* named_thread(void* argument) {
  struct Start* start = argument;
  OK(pthread_setname_np(pthread_self(), start->name));
  start->tid = gettid();
  return start->body(start->object);
}

static int is_asleep(int tid) {
  char text[256] = "";
  snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
  const int stat = open(text, O_RDONLY);
  CHECK(read(stat, text, sizeof text - 1) > 0);
  close(stat);
  return strrchr(text, ')')[2] == 'S';
}

static struct Start starts[16];
static int started;

static pthread_t block(const char* name, void* (*body)(void*), void* object) {
  struct Start* start = &starts[started++];
  *start = (struct Start){name, body, object, 0};
  const pthread_t thread = spawn(named_thread, start);
  AWAIT(start->tid != 0 && is_asleep(start->tid));
  return thread;
}

static void contend(const char* name, void* (*body)(void*), pthread_mutex_t* mutex) {
  OK(pthread_mutex_lock(mutex));
  const pthread_t waiter = block(name, body, mutex);
  OK(pthread_mutex_unlock(mutex));
  join(waiter);
}

static void contend_elsewhere(void) {
  contend("cache-user", want_cache, &cache.lock);

  pthread_mutex_t* heap = calloc(1, sizeof(pthread_mutex_t));
  contend("heap-user", want_heap, heap);
  free(heap);

  OK(pthread_rwlock_wrlock(&index_lock));
  const pthread_t reader = block("reader", want_index, &index_lock);
  rebuild_index(&index_lock);
  join(reader);

  warm(&handed_over);
  OK(trylock_elsewhere(&handed_over));
}

/* The hot lock is held throughout the other waits, and the idle wait spans them all. */
static void hot(void) {
  const pthread_t idle = block("idle", idle_worker, NULL);
  OK(pthread_mutex_lock(&hot_lock));
  pthread_t waiters[3];
  const char* names[] = {"waiter-0", "waiter-1", "waiter-2"};
  for (int i = 0; i < 3; i++) {
    waiters[i] = block(names[i], handle_request, &hot_lock);
  }
  contend_elsewhere();
  hog_hot(&hot_lock);
  for (int i = 0; i < 3; i++) {
    join(waiters[i]);
  }
  work_done = 1;
  OK(pthread_cond_signal(&work_ready));
  join(idle);
}

static void once(void) { contend("waiter", want_hot, &hot_lock); }

static void family(void) {
  once();
  const pid_t child = fork_watched();
  if (child == 0) {
    contend("forked", want_cache, &cache.lock);
    OK(chdir("/"));
    execl("/proc/self/exe", "planted", "once", NULL);
  }
  CHECK_EQ(status_of(child), 0);
}

/* The child waits for the end of its input. */
static void detach(void) {
  if (fork_watched() == 0) {
    CHECK_EQ(getchar(), EOF);
    once();
  }
}

static void crash(void) {
  once();
  raise(SIGSEGV);
}

/* Waits to be killed, once its output has said so. */
static void deadlock(void) {
  once();
  OK(pthread_barrier_init(&seated, NULL, 4));
  const char* names[] = {"diner-0", "diner-1", "diner-2"};
  for (int i = 0; i < 3; i++) {
    block(names[i], dine, &forks[i]);
  }
  pthread_barrier_wait(&seated); /* It wakes them before it returns. */
  for (int i = 1; i <= 3; i++) {
    AWAIT(is_asleep(starts[started - i].tid));
  }
  dprintf(STDOUT_FILENO, "%d\n", getpid());
  pause();
}

static void odd_name(void) { contend("\033[2J\n\";\xff\xc3\xa9", want_hot, &hot_lock); }

static void time_out(void) {
  OK(pthread_mutex_lock(&hot_lock));
  join(spawn(give_up, &hot_lock));
}

static void* pound(void* mutex) {
  for (int i = 0; i < 2000; i++) {
    OK(pthread_mutex_lock(mutex));
    spin(200);
    OK(pthread_mutex_unlock(mutex));
    spin(200);
  }
  return NULL;
}

/* One wait that parks, then a varying number that mostly end while they spin. */
static void hammer(void) {
  once();
  const pthread_t other = spawn(pound, &hot_lock);
  pound(&hot_lock);
  join(other);
}

static pthread_cond_t conditions[CONDITIONS];

static void* wait_in_vain(void* condition) {
  static _Thread_local pthread_mutex_t own;
  const struct timespec past = {0, 0};
  OK(pthread_mutex_lock(&own));
  CHECK_EQ(pthread_cond_timedwait(condition, &own, &past), ETIMEDOUT);
  OK(pthread_mutex_unlock(&own));
  return NULL;
}

/* Exactly one idle wait on each of many conditions. */
static void many(void) {
  for (int i = 0; i < CONDITIONS; i++) {
    wait_in_vain(&conditions[i]);
  }
}

static void* many_thrice(void* unused) {
  for (int i = 0; i < 3; i++) {
    many();
  }
  return unused;
}

static void crowd(void) {
  pthread_t threads[64];
  for (int i = 0; i < 64; i++) {
    threads[i] = spawn(many_thrice, NULL);
  }
  for (int i = 0; i < 64; i++) {
    join(threads[i]);
  }
}

static void churn(void) {
  for (int i = 0; i < 20 * CONDITIONS; i++) {
    join(spawn(wait_in_vain, &conditions[i % CONDITIONS]));
  }
}

static void on_signal(int number) { CHECK(want_hot(&hot_lock) != NULL && number == SIGUSR1); }

__attribute__((noinline)) void* raise_when_realigned(void* object) {
  _Alignas(256) volatile char aligned[8] = {1};
  volatile char variable[aligned[0] + 8];
  variable[0] = (char)raise(SIGUSR1);
  return variable[0] == 0 ? object : (void*)(uintptr_t)aligned[1];
}

static void in_handler(void) {
  signal(SIGUSR1, on_signal);
  contend("waiter", raise_when_realigned, &hot_lock);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {{"hot", hot},
                   {"once", once},
                   {"family", family},
                   {"detach", detach},
                   {"crash", crash},
                   {"deadlock", deadlock},
                   {"odd-name", odd_name},
                   {"time-out", time_out},
                   {"many", many},
                   {"hammer", hammer},
                   {"crowd", crowd},
                   {"churn", churn},
                   {"in-handler", in_handler}};
  begin();
  for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
    if (strcmp(argv[1], scenarios[i].name) == 0) {
      scenarios[i].run();
      return 0;
    }
  }
  fail("no such scenario\n");
}
