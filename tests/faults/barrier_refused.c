/* The kernel refuses membarrier with many locks biased, and no filter that the runtime knows of.
 * After a single failure bias goes on. After a lasting one, all the locks share one slow handshake.
 */
#include <linux/membarrier.h>

#include "counters.h"
#include "intercept.h"
#include "rwlocks.h"

enum { LOCKS = 200 };

static pthread_mutex_t mutexes[LOCKS];
static pthread_rwlock_t rwlocks[LOCKS];
static atomic_int listener = -1, refusals_to_come;

static void* refuse_barriers(void* arg) {
  AWAIT(listener >= 0);
  for (;;) {
    const struct seccomp_notif call = next_call(listener);
    refusals_to_come-- > 0 ? turn_back(listener, &call, EPERM) : let_through(listener, &call);
  }
  return arg;
}

static void* bias_one_of_each(void* index) {
  warm(&mutexes[(intptr_t)index]);
  return read_often(&rwlocks[(intptr_t)index]);
}

static void take_over(int index) {
  OK(try_and_release(&mutexes[index]));
  write_once(&rwlocks[index]);
}

int main(void) {
  begin();
  spawn(refuse_barriers, NULL);
  listener =
      intercept_only((struct pattern){SYS_membarrier, 0, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0});
  join(spawn(bias_one_of_each, 0));
  refusals_to_come = 1;
  take_over(0);
  CHECK(refusals_to_come <= 0);

  for (intptr_t i = 1; i < LOCKS; i++) {
    join(spawn(bias_one_of_each, (void*)i));
  }
  CHECK_EQ(count_of("biases"), 2 * LOCKS);
  read_and_keep(&rwlocks[1]);
  const uint64_t handshakes = count_of("fence_revocations");
  refusals_to_come = INT_MAX;
  CHECK_EQ(try_writing_anywhere(&rwlocks[1]), EBUSY);
  release_rwlock(&rwlocks[1]);
  for (int i = 1; i < LOCKS; i++) {
    take_over(i);
  }
  CHECK_EQ(count_of("fence_revocations") - handshakes, 1);
  bias_one_of_each(0);
  CHECK_EQ(count_of("biases"), 2 * LOCKS);
  return 0;
}
