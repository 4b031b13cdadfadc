/* Monitors for an io_uring event loop, which must not block. The manual is mw_uring_create(3).
 *
 * Calls that return int give 0 or an errno value. Link with liburing as well. */
#ifndef MARKWORD_URING_H
#define MARKWORD_URING_H

#include <markword/markword.h>

#ifndef MW_INTERNAL_WITHOUT_LIBURING
#include <liburing.h>
#endif

/* For mw_uring_create: wait on an eventfd even if the kernel has the futex operation. */
#define MW_URING_EVENTFD 1U

#define MW_INTERNAL_OP_FUTEX_WAIT 51 /* liburing names it from 2.6 on. */

#ifdef __cplusplus
extern "C" {
#endif

struct io_uring;
struct io_uring_cqe;
struct io_uring_sqe;

/* The requests that one thread has pending on one ring. */
typedef struct mw_uring mw_uring_t;

typedef struct mw_uring_completion {
  uint64_t user_data;
  int result; /* 0, ETIMEDOUT or ECANCELED. The monitor is held unless an entry failed. */
} mw_uring_completion_t;

MW_INTERNAL_API int mw_uring_destroy(mw_uring_t* loop);

/* EINPROGRESS promises one completion. An entry that returns 0 has the monitor already. */
MW_INTERNAL_API int mw_uring_enter(mw_uring_t* loop, mw_monitor_t* monitor, uint64_t user_data);
MW_INTERNAL_API int mw_uring_enter_until(mw_uring_t* loop, mw_monitor_t* monitor, clockid_t clock,
                                         const struct timespec* deadline, uint64_t user_data);
MW_INTERNAL_API int mw_uring_wait(mw_uring_t* loop, mw_monitor_t* monitor, uint64_t user_data);
MW_INTERNAL_API int mw_uring_wait_until(mw_uring_t* loop, mw_monitor_t* monitor, clockid_t clock,
                                        const struct timespec* deadline, uint64_t user_data);

/* A cancelled request still completes. A withdrawn one is gone when the call returns. */
MW_INTERNAL_API int mw_uring_cancel(mw_uring_t* loop, uint64_t user_data);
MW_INTERNAL_API int mw_uring_withdraw(mw_uring_t* loop, uint64_t user_data);

/* Offer it each CQE. True if it was the library's own. */
MW_INTERNAL_API bool mw_uring_claim(mw_uring_t* loop, const struct io_uring_cqe* cqe);

/* Call it until it returns EAGAIN, before each submit-and-wait. */
MW_INTERNAL_API int mw_uring_next(mw_uring_t* loop, mw_uring_completion_t* completion);

/* The library does not link liburing, so the few calls to that are compiled into the program. */

MW_INTERNAL_API int mw_internal_uring_create_v2(mw_uring_t** loop, struct io_uring* ring,
                                                unsigned flags,
                                                struct io_uring_sqe* (*get_sqe)(struct io_uring*,
                                                                                unsigned));

#ifndef MW_INTERNAL_WITHOUT_LIBURING

/* Under SQPOLL a kernel thread makes the room, and the wait for that can end early. */
static inline struct io_uring_sqe* mw_internal_uring_get_sqe(struct io_uring* ring, unsigned room) {
  bool try_again = room <= ring->sq.ring_entries;
  while (try_again && io_uring_sq_space_left(ring) < room) {
    try_again = io_uring_submit(ring) >= 0 && (ring->flags & IORING_SETUP_SQPOLL) != 0 &&
                io_uring_sqring_wait(ring) >= 0;
  }
  return io_uring_sq_space_left(ring) < room ? NULL : io_uring_get_sqe(ring);
}

static inline int mw_uring_create(mw_uring_t** loop, struct io_uring* ring, unsigned flags) {
  if (!ring) {
    return EINVAL;
  }
  if ((ring->flags & IORING_SETUP_IOPOLL) != 0) {
    return EOPNOTSUPP; /* Such a ring can neither wait nor time out. */
  }
  const int saved_errno = errno;
  struct io_uring_probe* probe = io_uring_get_probe_ring(ring);
  if (!probe || !io_uring_opcode_supported(probe, MW_INTERNAL_OP_FUTEX_WAIT)) {
    flags |= MW_URING_EVENTFD;
  }
  io_uring_free_probe(probe);
  errno = saved_errno;
  return mw_internal_uring_create_v2(loop, ring, flags, mw_internal_uring_get_sqe);
}

#endif

#ifdef __cplusplus
}
#endif

#endif
