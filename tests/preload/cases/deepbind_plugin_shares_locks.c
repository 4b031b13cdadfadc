/* A plug-in that is opened with RTLD_DEEPBIND looks in libc before any preload. It still shares
 * locks of every kind with its host, from its constructor on. */
#include "plugin_host.h"

static void* open_deeply(const char* path) { return dlopen(path, RTLD_LAZY | RTLD_DEEPBIND); }

int main(void) {
  begin();
  share_locks_with_plugin(open_deeply);
  return 0;
}
