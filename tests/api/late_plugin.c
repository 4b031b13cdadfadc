/* A plug-in with the inlined paths, for late_dlopen.c. */
#include <markword/markword.h>

int plugin_enter(mw_monitor_t* monitor) { return mw_enter(monitor); }
int plugin_exit(mw_monitor_t* monitor) { return mw_exit(monitor); }
bool plugin_inlines(void) { return mw_internal_self() != NULL; }
