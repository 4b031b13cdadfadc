/* Usage: late_dlopen PLUGIN HOG room|full
 *
 * A program that is not linked to the runtime opens a plug-in that is, while there is room in
 * static TLS or once other libraries have used it up. Monitors work either way, also in a thread
 * that is older than the plug-in, and call the allocator only as a thread first gets dynamic TLS.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <markword/markword.h>
#include <sys/sendfile.h>

#include "workloads.h"

enum { THREADS = 3, MORE_THAN_SPARE_SLOTS = 20 };

static void* plugin;
#define CALL(function) ((typeof(function)*)dlsym(plugin, #function))
int plugin_enter(mw_monitor_t* monitor);
int plugin_exit(mw_monitor_t* monitor);
bool plugin_inlines(void);

static bool has_room;
static pthread_barrier_t stage;
static mw_monitor_t monitor;
static struct counter counter;

/* The loader grows a thread's table of TLS blocks with this. */
static __thread int reallocations;
void* __libc_realloc(void* block, size_t size); /* NOLINT(bugprone-reserved-identifier) */
void* realloc(void* block, size_t size) {       /* NOLINT(readability-inconsistent-*) */
  reallocations++;
  return __libc_realloc(block, size);
}

/* Null if static TLS has no room. Descriptors stay open, since the loader goes by the name. */
static void* open_copy(const char* library) {
  const int original = open(library, O_RDONLY), copy = memfd_create("copy", 0);
  CHECK(sendfile(copy, original, NULL, INT_MAX) > 0);
  close(original);
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
  void* handle = dlopen(path, RTLD_NOW);
  CHECK(handle || strstr(dlerror(), "static TLS"));
  return handle;
}

static void* work(void* arg) {
  pthread_barrier_wait(&stage); /* The plug-in is open. */
  typeof(plugin_enter)*enter = CALL(plugin_enter), *leave = CALL(plugin_exit);
  OK(enter(&monitor));
  OK(leave(&monitor));
  CHECK_EQ(CALL(plugin_inlines)(), has_room);
  pthread_barrier_wait(&stage);

  pthread_barrier_wait(&stage); /* So are more libraries with TLS. */
  reallocations = 0;
  for (int i = 0; i < CONTEND_BUMPS; i++) {
    OK(enter(&monitor));
    bump_locked(&counter, i % 500 == 0 ? 200 : 0);
    OK(leave(&monitor));
  }
  CHECK_EQ(reallocations, 0);
  return arg;
}

static void* own_name(void* name) {
  *(mw_thread_t*)name = CALL(mw_self)();
  return NULL;
}

int main(int argc, char** argv) {
  CHECK_EQ(argc, 4);
  begin();
  has_room = strcmp(argv[3], "room") == 0;
  while (!has_room && open_copy(argv[2])) {
  }

  OK(pthread_barrier_init(&stage, NULL, THREADS + 1));
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    threads[i] = spawn(work, NULL);
  }
  plugin = dlopen(argv[1], RTLD_NOW);
  if (!plugin) {
    puts(dlerror());
    return 1;
  }
  OK(CALL(mw_set_option)("revocation", "signal"));
  OK(CALL(mw_set_option)("bias_after", "0"));
  pthread_barrier_wait(&stage);
  pthread_barrier_wait(&stage);
  for (int i = 0; has_room && i < MORE_THAN_SPARE_SLOTS; i++) {
    CHECK(open_copy(argv[2]));
  }
  pthread_barrier_wait(&stage);
  for (int i = 0; i < THREADS; i++) {
    join(threads[i]);
  }
  CHECK_EQ(counter.value, THREADS * CONTEND_BUMPS);

  /* A stack that is used again brings nothing of its last thread. */
  mw_thread_t names[2];
  join(spawn(own_name, &names[0]));
  join(spawn(own_name, &names[1]));
  CHECK(names[0] != names[1]);
  return 0;
}
