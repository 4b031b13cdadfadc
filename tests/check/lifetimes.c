/* Memory that serves one lock after another, and many locks at once. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "scene.h"

static pthread_mutex_t* volatile pair;
static void nest_pair(void) { NEST(&pair[actor % 2], &pair[!(actor % 2)]); }

static void reuse(void* memory) {
  if (pair && pair != memory) {
    skip("the memory was not reused");
  }
  pair = memory;
  nest_pair();
}

static void use_the_heap(void) {
  static void* block;
  free(block);
  block = malloc(2 * sizeof(pthread_mutex_t));
  explicit_bzero(block, 2 * sizeof(pthread_mutex_t));
  reuse(block);
}
SCENE(clean_heap_memory_reused) { run_in_each(2, use_the_heap); }

static void use_a_mapping(void) {
  reuse(mmap(pair, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  OK(munmap(pair, 4096));
}
SCENE(clean_mapping_reused) { run_in_each(2, use_a_mapping); }

static void use_a_plugin(void) {
  void* plugin = dlopen(getenv("TEST_PLUGIN"), RTLD_NOW);
  CHECK(plugin);
  reuse(dlsym(plugin, "plugin_mutexes"));
  OK(dlclose(plugin));
}
SCENE(clean_plugin_loaded_again) { run_in_each(2, use_a_plugin); }

static void nest_pair_twice(void) {
  meet(), nest_pair(), meet();
  meet(), actor = 1, nest_pair(), meet();
}

__attribute__((noinline)) static void lend_the_stack(int first) {
  pthread_mutex_t local[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
  actor = first;
  reuse(local);
  meet(), meet();
}

SCENE(clean_stack_reused) {
  const pthread_t thread = start(nest_pair_twice);
  lend_the_stack(0);
  lend_the_stack(1);
  finish(thread);
}

static void lock_at_the_top(void) { HOLDING(&bystander, ); }

/* The memory above its stack is there for the first call, and gone by the second. */
SCENE(clean_coroutine_outlives_its_neighbour) {
  const size_t size = 256 << 10;
  char* stacks = shared_memory(2 * size);
  for (int round = 0; round < 2; round++) {
    ucontext_t scheduler, coroutine;
    OK(getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = stacks, .ss_size = size};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, lock_at_the_top, 0);
    OK(swapcontext(&scheduler, &coroutine));
    OK(mprotect(stacks + size, size, PROT_NONE));
  }
}

static void* free_own_handle(void* address) {
  OK(pthread_detach(pthread_self()));
  OK(mprotect(*(void**)address, 4096, PROT_NONE));
  return NULL;
}

/* On one CPU, a new thread is often over before the call that creates it has returned. */
SCENE(clean_thread_frees_its_own_handle) {
  static pthread_t* handles[300];
  cpu_set_t cpu;
  CPU_ZERO(&cpu);
  CPU_SET(sched_getcpu(), &cpu);
  OK(sched_setaffinity(0, sizeof cpu, &cpu));
  for (int i = 0; i < 300; i++) {
    handles[i] = shared_memory(4096);
    OK(pthread_create(handles[i], NULL, free_own_handle, &handles[i]));
  }
}

static void renew_b(void) {
  OK(pthread_mutex_destroy(&culprit_b));
  OK(pthread_mutex_init(&culprit_b, NULL));
}
static void init_b_again(void) { OK(pthread_mutex_init(&culprit_b, NULL)); }
SCENE(clean_destroyed_in_between) { IN_TURN(forward, renew_b, backward); }
SCENE(clean_initialised_in_between) { IN_TURN(forward, init_b_again, backward); }
SCENE(inverted_and_then_destroyed) { IN_TURN(forward, backward, renew_b); }

SCENE(clean_cycle_through_a_lock_that_is_gone) { IN_TURN(forward, b_then_c, renew_b, c_then_a); }

static void forward_around_short_lives(long count) {
  for (long i = 0; i < count; i++) {
    pthread_mutex_t middle = PTHREAD_MUTEX_INITIALIZER;
    HOLDING(&culprit_a, NEST(&middle, &culprit_b));
  }
}

/* Enough for the command to drop what is gone, several times over. */
static void churn(void) {
  for (int i = 0; i < 100000; i++) {
    pthread_mutex_t inner = PTHREAD_MUTEX_INITIALIZER;
    NEST(&bystander, &inner);
  }
}

static void forward_around_a_short_life(void) {
  pthread_mutex_t middle = PTHREAD_MUTEX_INITIALIZER;
  HOLDING(&culprit_a, NEST(&middle, &culprit_b));
  OK(pthread_mutex_destroy(&middle));
}
SCENE(inverted_around_a_lock_that_is_gone) {
  IN_TURN(forward_around_a_short_life, churn, backward);
}

static void destroy_the_gate(void) { OK(pthread_mutex_destroy(&gate)); }
SCENE(clean_gate_that_is_gone) {
  IN_TURN(gated_forward, gated_b_then_c, destroy_the_gate, churn, c_then_a);
}

enum { ACCOUNTS = 1000 };
static pthread_mutex_t* accounts;

static void open_account(pthread_mutex_t* account) { HOLDING(account, ); }
static void transfer(int from, int to) { NEST(&accounts[from], &accounts[to]); }

static void transfer_at_random(void) {
  unsigned seed = actor;
  for (int i = 0; i < 20000; i++) {
    const int from = rand_r(&seed) % ACCOUNTS;
    transfer(from, (from + 1 + rand_r(&seed) % (ACCOUNTS - 1)) % ACCOUNTS);
  }
}

static void open_accounts(void) {
  accounts = calloc(ACCOUNTS, sizeof *accounts);
  for (int i = 0; i < ACCOUNTS; i++) {
    open_account(&accounts[i]);
  }
}

SCENE(bank) {
  open_accounts();
  run_in_each(3, transfer_at_random);
}

static void transfer_behind_the_gate(void) { HOLDING(&gate, transfer_at_random()); }
SCENE(clean_bank_behind_a_gate) {
  open_accounts();
  run_in_each(3, transfer_behind_the_gate);
}

SCENE(clean_bank_with_one_teller) {
  open_accounts();
  transfer_at_random();
}

/* These two take a count, have an inversion at their very end, and print their peak in KiB. */
static void invert_and_print_peak(void) {
  IN_TURN(forward, backward);
  struct rusage usage;
  OK(getrusage(RUSAGE_SELF, &usage));
  printf("%ld\n", usage.ru_maxrss);
}

SCENE(live_locks) {
  const long count = strtol(scene_arguments[0], NULL, 10);
  accounts = calloc(count, sizeof *accounts);
  for (long i = 1; i < count; i++) {
    NEST(&accounts[i], &accounts[i - 1]);
  }
  invert_and_print_peak();
}

SCENE(short_lived_locks) {
  forward_around_short_lives(strtol(scene_arguments[0], NULL, 10));
  invert_and_print_peak();
}
