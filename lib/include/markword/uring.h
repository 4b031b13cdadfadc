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
MW_INTERNAL_API int mw_uring_enter(mw_uring_t* loop, mw_monitor_t* monitor, uint64_t user_data)
    MW_TRY_ACQUIRE(0, monitor);
MW_INTERNAL_API int mw_uring_enter_until(mw_uring_t* loop, mw_monitor_t* monitor, clockid_t clock,
                                         const struct timespec* deadline, uint64_t user_data)
    MW_TRY_ACQUIRE(0, monitor);
MW_INTERNAL_API int mw_uring_wait(mw_uring_t* loop, mw_monitor_t* monitor, uint64_t user_data)
    MW_RELEASE(monitor);
MW_INTERNAL_API int mw_uring_wait_until(mw_uring_t* loop, mw_monitor_t* monitor, clockid_t clock,
                                        const struct timespec* deadline, uint64_t user_data)
    MW_RELEASE(monitor);

/* A cancelled request still completes. A withdrawn one is gone when the call returns. */
MW_INTERNAL_API int mw_uring_cancel(mw_uring_t* loop, uint64_t user_data);
MW_INTERNAL_API int mw_uring_withdraw(mw_uring_t* loop, uint64_t user_data);

/* Offer it each CQE. True if it was the library's own. */
MW_INTERNAL_API bool mw_uring_claim(mw_uring_t* loop, const struct io_uring_cqe* cqe);

/* Call it until it returns EAGAIN, before each submit-and-wait. */
MW_INTERNAL_API int mw_uring_next(mw_uring_t* loop, mw_uring_completion_t* completion);

/* The library does not link liburing, so the few calls to that are compiled into the program. */

struct mw_internal_uring_calls {
  struct io_uring_sqe* (*get_sqe)(struct io_uring* ring, unsigned room);
  bool (*finds_drain)(const struct io_uring* ring, unsigned* searched_to);
  int (*open_relay)(struct io_uring* relay, size_t size, const struct io_uring* ring);
  int (*submit_relay)(struct io_uring* relay, const struct io_uring* ring, uint64_t user_data);
  void (*close_relay)(struct io_uring* relay);
};

MW_INTERNAL_API int mw_internal_uring_create_v2(mw_uring_t** loop, struct io_uring* ring,
                                                unsigned flags,
                                                const struct mw_internal_uring_calls* calls);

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

/* An SQE that has been submitted can still be read, until its place is used again. */
static inline bool mw_internal_uring_finds_drain(const struct io_uring* ring,
                                                 unsigned* searched_to) {
  const struct io_uring_sq* sq = &ring->sq;
  const unsigned stride = (ring->flags & IORING_SETUP_SQE128) != 0 ? 2 : 1;
  const unsigned added = sq->sqe_tail - *searched_to;
  *searched_to = sq->sqe_tail;
  for (unsigned back = 1; back <= added && back <= sq->ring_entries; back++) {
    const unsigned index = ((sq->sqe_tail - back) & sq->ring_mask) * stride;
    if ((sq->sqes[index].flags & IOSQE_IO_DRAIN) != 0) {
      return true;
    }
  }
  return false;
}

/* A message needs Linux 5.18, and is lost on a ring that is disabled or has no descriptor. */
static inline int mw_internal_uring_open_relay(struct io_uring* relay, size_t size,
                                               const struct io_uring* ring) {
  if (size < sizeof *relay || ring->ring_fd < 0 || (ring->flags & IORING_SETUP_R_DISABLED) != 0) {
    return EOPNOTSUPP;
  }
  const int error = -io_uring_queue_init(8, relay, IORING_SETUP_SUBMIT_ALL); /* Also of 5.18. */
  return error == EINVAL ? EOPNOTSUPP : error;
}

/* Ends the chain in the relay's queue with a message that gives `ring` a CQE, and submits it. */
static inline int mw_internal_uring_submit_relay(struct io_uring* relay,
                                                 const struct io_uring* ring, uint64_t user_data) {
  io_uring_prep_msg_ring(io_uring_get_sqe(relay), ring->ring_fd, 0, user_data, 0);
  io_uring_cq_advance(relay, io_uring_cq_ready(relay));
  return io_uring_submit(relay) >= 0 && io_uring_sq_ready(relay) == 0 ? 0 : ENOMEM;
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
  const struct mw_internal_uring_calls calls = {
      mw_internal_uring_get_sqe, mw_internal_uring_finds_drain, mw_internal_uring_open_relay,
      mw_internal_uring_submit_relay, io_uring_queue_exit};
  return mw_internal_uring_create_v2(loop, ring, flags, &calls);
}

#endif

#ifdef __cplusplus
}
#endif

#endif
