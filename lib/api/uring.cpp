// The exported calls of <markword/uring.h>: they check arguments, and call the Loop.
#include <cerrno>

#include "lib/api/first_copy.hpp"
#include "lib/api/waits.hpp"
#include "lib/uring/loop.hpp"

namespace mw {
namespace {

template <class Call>
int with_loop(mw_uring_t* handle, Call call) {
  Loop* loop = reinterpret_cast<Loop*>(handle);
  return loop == nullptr ? EINVAL : loop->is_callers() ? call(*loop) : EPERM;
}

int request_entry(mw_uring_t* handle, mw_monitor_t* monitor, Deadline deadline,
                  uint64_t user_data) {
  return with_loop(handle, [&](Loop& loop) {
    const Lock lock{&monitor->mw_internal_word};
    const bool at_once = !loop.has_line(lock) &&
                         !(lock.load().is_vacant() && lock.load().needs_attention()) &&
                         !mw_holds(monitor) && mw_try_enter(monitor) == 0;
    return at_once ? 0 : loop.enter(lock, deadline, user_data);
  });
}

int request_wait(mw_uring_t* handle, mw_monitor_t* monitor, Deadline deadline, uint64_t user_data) {
  return with_loop(handle, [&](Loop& loop) {
    const Lock lock{&monitor->mw_internal_word};
    const int error = refusal_to_wait(lock);
    return error != 0 ? error : loop.wait(lock, deadline, user_data);
  });
}

}  // namespace
}  // namespace mw

using namespace mw;

int mw_internal_uring_create_v2(mw_uring_t** loop, io_uring* ring, unsigned flags,
                                const mw_internal_uring_calls* calls) {
  MW_PASS_TO_FIRST_COPY(mw_internal_uring_create_v2, loop, ring, flags, calls)
  if (loop == nullptr || (flags & ~MW_URING_EVENTFD) != 0) {
    return EINVAL;
  }
  Loop* made = nullptr;
  const auto [get_sqe, finds_drain, open_relay, submit_relay, close_relay] = *calls;
  const int error =
      Loop::create(made, {ring, get_sqe, finds_drain, open_relay, submit_relay, close_relay},
                   (flags & MW_URING_EVENTFD) != 0);
  *loop = reinterpret_cast<mw_uring_t*>(made);
  return error;
}

int mw_uring_destroy(mw_uring_t* loop) {
  MW_PASS_TO_FIRST_COPY(mw_uring_destroy, loop)
  return with_loop(loop, [](Loop& it) { return it.destroy(); });
}

int mw_uring_enter(mw_uring_t* loop, mw_monitor_t* monitor, uint64_t user_data) {
  MW_PASS_TO_FIRST_COPY(mw_uring_enter, loop, monitor, user_data)
  return request_entry(loop, monitor, {}, user_data);
}

int mw_uring_enter_until(mw_uring_t* loop, mw_monitor_t* monitor, clockid_t clock,
                         const timespec* deadline, uint64_t user_data) {
  MW_PASS_TO_FIRST_COPY(mw_uring_enter_until, loop, monitor, clock, deadline, user_data)
  const Deadline until{deadline, clock};
  return is_usable(until) ? request_entry(loop, monitor, until, user_data) : EINVAL;
}

int mw_uring_wait(mw_uring_t* loop, mw_monitor_t* monitor, uint64_t user_data) {
  MW_PASS_TO_FIRST_COPY(mw_uring_wait, loop, monitor, user_data)
  return request_wait(loop, monitor, {}, user_data);
}

int mw_uring_wait_until(mw_uring_t* loop, mw_monitor_t* monitor, clockid_t clock,
                        const timespec* deadline, uint64_t user_data) {
  MW_PASS_TO_FIRST_COPY(mw_uring_wait_until, loop, monitor, clock, deadline, user_data)
  const Deadline until{deadline, clock};
  return is_usable(until) ? request_wait(loop, monitor, until, user_data) : EINVAL;
}

int mw_uring_cancel(mw_uring_t* loop, uint64_t user_data) {
  MW_PASS_TO_FIRST_COPY(mw_uring_cancel, loop, user_data)
  return with_loop(loop, [=](Loop& it) { return it.cancel(user_data); });
}

int mw_uring_withdraw(mw_uring_t* loop, uint64_t user_data) {
  MW_PASS_TO_FIRST_COPY(mw_uring_withdraw, loop, user_data)
  return with_loop(loop, [=](Loop& it) { return it.withdraw(user_data); });
}

bool mw_uring_claim(mw_uring_t* loop, const io_uring_cqe* cqe) {
  MW_PASS_TO_FIRST_COPY(mw_uring_claim, loop, cqe)
  return loop != nullptr && cqe != nullptr && reinterpret_cast<Loop*>(loop)->claim(*cqe);
}

int mw_uring_next(mw_uring_t* loop, mw_uring_completion_t* completion) {
  MW_PASS_TO_FIRST_COPY(mw_uring_next, loop, completion)
  return with_loop(loop,
                   [=](Loop& it) { return completion != nullptr ? it.next(*completion) : EINVAL; });
}
