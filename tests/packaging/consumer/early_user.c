/* Exits with 0 if it is the owner of the monitor that early_library.c has entered. */
#include <markword/markword.h>

mw_monitor_t* held_from_the_start(void);

int main(void) { return !mw_holds(held_from_the_start()) || mw_exit(held_from_the_start()) != 0; }
