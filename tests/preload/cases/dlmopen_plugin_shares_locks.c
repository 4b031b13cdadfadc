/* A plug-in in a namespace of its own has another libc, and no preload. It still shares locks of
 * every kind with its host, from its constructor on. */
#include "plugin_host.h"

static void* open_apart(const char* path) { return dlmopen(LM_ID_NEWLM, path, RTLD_NOW); }

int main(void) {
  begin();
  share_locks_with_plugin(open_apart);
  return 0;
}
