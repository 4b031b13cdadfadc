/* Usage: copies LIBRARY. However many copies of the library are loaded, and into whichever
 * namespace, they are one runtime: monitors exclude across them, and pthread mutexes go on working.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <markword/markword.h>
#include <sys/sendfile.h>

#include "tests/preload/support/workloads.h"

static mw_monitor_t monitor;
static struct counter counter, under_monitor;

static void* open_copy(const char* library, Lmid_t namespace) {
  const int original = open(library, O_RDONLY), copy = memfd_create("copy", 0);
  CHECK(sendfile(copy, original, NULL, INT_MAX) > 0);
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
  void* handle = dlmopen(namespace, path, RTLD_NOW);
  CHECK(handle);
  return handle;
}

static void* work_through(void* copy) {
  typeof(mw_enter)* enter = dlsym(copy, "mw_enter");
  typeof(mw_exit)* leave = dlsym(copy, "mw_exit");
  for (int i = 0; i < CONTEND_BUMPS; i++) {
    OK(enter(&monitor));
    CHECK(mw_holds(&monitor));
    bump_locked(&under_monitor, i % 500 == 0 ? 200 : 0);
    OK(i % 2 ? leave(&monitor) : mw_exit(&monitor));
    bump(&counter);
  }
  CHECK_EQ(((typeof(mw_self)*)dlsym(copy, "mw_self"))(), mw_self());
  return NULL;
}

int main(int argc, char** argv) {
  CHECK_EQ(argc, 2);
  begin();
  const pthread_t beside = spawn(work_through, open_copy(argv[1], LM_ID_BASE));
  const pthread_t apart = spawn(work_through, open_copy(argv[1], LM_ID_NEWLM));
  work_through(RTLD_DEFAULT);
  join(beside);
  join(apart);
  CHECK_EQ(under_monitor.value, 3 * CONTEND_BUMPS);
  CHECK_EQ(counter.value, 3 * CONTEND_BUMPS);
  return 0;
}
