/* One face over a monitor and each type of mutex with a condition. Every call picks one of the
 * ways to make it, and checks the result. */
#pragma once

#include <markword/markword.h>
#include <pthread.h>

enum kind { MONITOR, NORMAL, RECURSIVE, ERRORCHECK };
enum patience { FOREVER, BRIEFLY, NOT_AT_ALL };

struct lock {
  enum kind kind;
  mw_monitor_t monitor;
  pthread_mutex_t mutex;
  pthread_cond_t cond;
};

/* Up to 200 microseconds away, on either clock. */
struct deadline {
  clockid_t clock;
  struct timespec time;
};

struct deadline soon(void);

/* Whether a call that was made with this patience got its lock. It may fail in only one way. */
bool succeeded(int result, enum patience patience, struct deadline deadline);

/* Of a random kind; half are monitors. */
void init_lock(struct lock* lock);
void destroy_lock(struct lock* lock);

bool acquire(struct lock* lock, enum patience patience);
void release(struct lock* lock);

/* False if it timed out or was interrupted, and so has used no notification. */
bool await_notice(struct lock* lock, enum patience patience);
void notify(struct lock* lock, bool all);
