/* Enters a monitor before the program's constructors have run. */
#include <markword/markword.h>

static mw_monitor_t monitor;

__attribute__((constructor)) static void enter_early(void) { mw_enter(&monitor); }

mw_monitor_t* held_from_the_start(void) { return &monitor; }
