/* Who holds a monitor, and who waits for it. The manual is mw_snapshot(3). */
#ifndef MARKWORD_SNAPSHOT_H
#define MARKWORD_SNAPSHOT_H

#include <stddef.h>

#include <markword/monitor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  mw_state_t state;
  unsigned depth;        /* How many times the owner has entered. */
  mw_thread_t owner;     /* Or 0. */
  mw_thread_t biased_to; /* Or 0. */
  size_t cxq;            /* How many threads are in each queue. */
  size_t entry_list;
  size_t wait_set;
} mw_snapshot_t;

MW_INTERNAL_API int mw_snapshot(const mw_monitor_t* monitor, mw_snapshot_t* snapshot,
                                mw_thread_t* threads, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
