// The part of libmarkword-follow.so that tells the checker which threads cannot run at once.
#include <pthread.h>

#include "lib/observe/check/checked_thread.hpp"
#include "lib/observe/profile/next_in_line.hpp"

#define MW_THREAD_CALLS(X) \
  X(pthread_clockjoin_np)  \
  X(pthread_create)        \
  X(pthread_join)          \
  X(pthread_timedjoin_np)  \
  X(pthread_tryjoin_np)    \
  X(thrd_create)           \
  X(thrd_join)

namespace mw::checker {
namespace {

using profile::Next;

MW_THREAD_CALLS(MW_DEFINE_NEXT)

[[gnu::constructor]] void start_following_threads() { MW_THREAD_CALLS(MW_RESOLVE_NEXT) }

// It ends in a jump, so that it is in no stack.
template <class Result>
Result run_thread(void* self) {
  const Routine routine = begin_thread(static_cast<CheckedThread*>(self));
  return reinterpret_cast<Result (*)(void*)>(routine.function)(routine.argument);
}

// In both families of calls, 0 is success.
template <class Result, class... Attributes>
int create(Next& next, pthread_t* handle, Result (*function)(void*), void* argument,
           Attributes... attributes) {
  Serial serial = 0;
  CheckedThread* child = before_create({reinterpret_cast<void*>(function), argument}, serial);
  if (child == nullptr) {
    return next(ENOSYS, handle, attributes..., function, argument);
  }
  const int error = next(ENOSYS, handle, attributes..., run_thread<Result>, child);
  after_create(child, serial, error == 0 ? handle : nullptr);
  return error;
}

template <class... Rest>
[[gnu::always_inline]] inline int join(Next& next, bool timed, pthread_t handle, Rest... rest) {
  before_join(handle, timed, CallSite::here());
  const int error = next(ENOSYS, handle, rest...);
  after_join(error == 0);
  return error;
}

}  // namespace

MW_FOLLOW(int, pthread_create, pthread_t* handle, const void* attributes, void* (*function)(void*),
          void* argument) {
  return create(next_pthread_create, handle, function, argument, attributes);
}

MW_FOLLOW(int, thrd_create, pthread_t* handle, int (*function)(void*), void* argument) {
  return create(next_thrd_create, handle, function, argument);
}

MW_FOLLOW(int, pthread_join, pthread_t handle, void* result) {
  return join(next_pthread_join, /*timed=*/false, handle, result);
}

MW_FOLLOW(int, thrd_join, pthread_t handle, void* result) {
  return join(next_thrd_join, /*timed=*/false, handle, result);
}

MW_FOLLOW(int, pthread_tryjoin_np, pthread_t handle, void* result) {
  return join(next_pthread_tryjoin_np, /*timed=*/true, handle, result);
}

MW_FOLLOW(int, pthread_timedjoin_np, pthread_t handle, void* result, const void* time) {
  return join(next_pthread_timedjoin_np, time != nullptr, handle, result, time);
}

MW_FOLLOW(int, pthread_clockjoin_np, pthread_t handle, void* result, int clock, const void* time) {
  return join(next_pthread_clockjoin_np, time != nullptr, handle, result, clock, time);
}

}  // namespace mw::checker
