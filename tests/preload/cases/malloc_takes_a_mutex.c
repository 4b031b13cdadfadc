/* The program replaces malloc with an allocator guarded by a pthread mutex, and uses up the cheap
 * thread-specific keys first. No lock call may allocate, not even a thread's first or a contended
 * one: that would re-enter the allocator. */
#include <malloc.h>

#include "workloads.h"

enum { ARENA_SIZE = 32 << 20, THREADS = 4, BLOCKS = 2000 };

static _Alignas(4096) char arena[ARENA_SIZE];
static size_t used;
static struct counter calls;
static _Thread_local volatile int inside_allocator;

static void enter(void) {
  CHECK(!inside_allocator);
  inside_allocator = 1;
  OK(pthread_mutex_lock(&calls.mutex));
  bump_locked(&calls, calls.value % 1000 == 999 ? 200 : 0);
}

static void leave(void) {
  OK(pthread_mutex_unlock(&calls.mutex));
  inside_allocator = 0;
}

/* Memory is never reused, so it is always zero. The size precedes each block. */
static void* carve(size_t alignment, size_t size) {
  enter();
  size_t start = (used + sizeof size + alignment - 1) / alignment * alignment;
  CHECK(size <= ARENA_SIZE && start <= ARENA_SIZE - size);
  used = start + size;
  memcpy(arena + start - sizeof size, &size, sizeof size);
  leave();
  return arena + start;
}

void* malloc(size_t size) { return carve(16, size); }
void* calloc(size_t count, size_t size) { return carve(16, count * size); }
void* memalign(size_t alignment, size_t size) { return carve(alignment, size); }
void* aligned_alloc(size_t alignment, size_t size) { return carve(alignment, size); }

int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = carve(alignment, size);
  return 0;
}

void free(void* block) {
  enter();
  leave();
  (void)block;
}

void* realloc(void* old, size_t size) {
  void* block = carve(16, size);
  if (old) {
    size_t old_size;
    memcpy(&old_size, arena + ((char*)old - arena) - sizeof old_size, sizeof old_size);
    memcpy(block, old, old_size < size ? old_size : size);
  }
  return block;
}

/* Runs before any shared library's constructor. glibc allocates when a thread
 * first sets a key beyond the first 32. */
static void use_up_keys(void) {
  pthread_key_t key;
  arm_watchdog();
  for (int i = 0; i < 40; i++) {
    OK(pthread_key_create(&key, NULL));
  }
}
__attribute__((used, section(".preinit_array"))) static void (*early)(void) = use_up_keys;

static void* allocate_many(void* arg) {
  char* (*volatile duplicate)(const char*) = strdup;
  for (int i = 0; i < BLOCKS; i++) {
    char* copy = duplicate("payload");
    CHECK(copy >= arena && copy < arena + ARENA_SIZE);
    OK(strcmp(copy, "payload"));
    free(copy);
  }
  return arg;
}

int main(void) {
  begin();
  pthread_t threads[THREADS];
  allocate_many(NULL);
  for (int i = 0; i < THREADS; i++) {
    threads[i] = spawn(allocate_many, NULL);
  }
  for (int i = 0; i < THREADS; i++) {
    join(threads[i]);
  }
  CHECK(calls.value >= (THREADS + 1) * BLOCKS);
  return 0;
}
