/* For the cases that share locks with lock_plugin.c. */
#pragma once

#include "mixed_calls.h"

static void* (*open_plugin)(const char* path);
static void* plugin;

static inline void* bound_in_plugin(const char* name) {
  if (!plugin) {
    struct flag flag = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    char text[PATH_MAX];
    snprintf(text, sizeof text, "%p", (void*)&flag);
    OK(setenv("PLUGIN_GREETS", text, 1));
    const pthread_t greeted = spawn_blocked(wait_until_ready, &flag);
    const char* program = program_invocation_name;
    snprintf(text, sizeof text, "%.*s../lock_plugin.so",
             (int)(program_invocation_short_name - program), program);
    plugin = open_plugin(text);
    if (!plugin) {
      fail("%s\n", dlerror());
    }
    join(greeted);
  }
  void* (*bound_to)(const char*) = dlsym(plugin, "bound_to");
  return bound_to(name);
}

/* The second time, the loader uses again what the first has left. */
static inline void share_locks_with_plugin(void* (*open)(const char* path)) {
  open_plugin = open;
  for (int times = 0; times < 2; times++) {
    mix_with_direct_calls(bound_in_plugin);
    OK(dlclose(plugin));
    plugin = NULL;
  }
}
