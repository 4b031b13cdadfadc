// The read-write lock for C++17 and later. The manual is markword_shared_mutex.hpp(3).
#ifndef MARKWORD_SHARED_MUTEX_HPP
#define MARKWORD_SHARED_MUTEX_HPP

#include <markword/rwlock.h>
#include <markword/internal/deadline.hpp>
#include <markword/internal/errors.hpp>
#include <markword/internal/std_guards.hpp>

#include <cerrno>
#include <chrono>
#include <mutex>
#include <shared_mutex>

namespace markword {

MW_INTERNAL_BEGIN_TRUSTED

// Has the members of std::shared_timed_mutex. Readers and writers take turns.
class MW_CAPABILITY("rwlock") SharedMutex {
 public:
  using native_handle_type = mw_rwlock_t*;

  constexpr SharedMutex() noexcept = default;
  ~SharedMutex() { mw_rwlock_destroy(&lock_); }

  // As with a Monitor, each object keeps a lock of its own, and only an idle one may be moved.
  constexpr SharedMutex(const SharedMutex& /*other*/) noexcept {}
  SharedMutex(SharedMutex&& other) noexcept { other.retire(); }
  SharedMutex& operator=(const SharedMutex& /*other*/) noexcept {
    return *this;
  }  // NOLINT(*-self-assignment)
  SharedMutex& operator=(SharedMutex&& other) noexcept {
    retire();
    other.retire();
    return *this;
  }

  void lock() MW_ACQUIRE() { detail::check(mw_write_lock(&lock_)); }
  void unlock() MW_RELEASE() { detail::check(mw_write_unlock(&lock_)); }

  [[nodiscard]] bool try_lock() noexcept MW_TRY_ACQUIRE(true) {
    return mw_try_write_lock(&lock_) == 0;
  }

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_for(const std::chrono::duration<Rep, Period>& timeout)
      MW_TRY_ACQUIRE(true) {
    return try_lock() || try_lock_until(detail::from_now(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration>& deadline)
      MW_TRY_ACQUIRE(true) {
    return in_time(detail::call_until(mw_write_lock_until, &lock_, deadline));
  }

  void lock_shared() MW_ACQUIRE_SHARED() { detail::check(mw_read_lock(&lock_)); }
  void unlock_shared() MW_RELEASE_SHARED() { detail::check(mw_read_unlock(&lock_)); }

  [[nodiscard]] bool try_lock_shared() noexcept MW_TRY_ACQUIRE_SHARED(true) {
    return mw_try_read_lock(&lock_) == 0;
  }

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_shared_for(const std::chrono::duration<Rep, Period>& timeout)
      MW_TRY_ACQUIRE_SHARED(true) {
    return try_lock_shared() || try_lock_shared_until(detail::from_now(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_shared_until(const std::chrono::time_point<Clock, Duration>& deadline)
      MW_TRY_ACQUIRE_SHARED(true) {
    return in_time(detail::call_until(mw_read_lock_until, &lock_, deadline));
  }

  void assert_held() const noexcept MW_ASSERT_CAPABILITY() { mw_assert_write_locked(&lock_); }
  void assert_held_shared() const noexcept MW_ASSERT_SHARED_CAPABILITY() {
    mw_assert_read_locked(&lock_);
  }

  [[nodiscard]] native_handle_type native_handle() noexcept MW_RETURN_CAPABILITY(this) {
    return &lock_;
  }

 private:
  static bool in_time(int error) {
    detail::check(error == ETIMEDOUT ? 0 : error);
    return error == 0;
  }

  void retire() noexcept {
    if (mw_rwlock_destroy(&lock_) != 0) {
      mw_internal_stop_v1("a SharedMutex was moved while it was in use");
    }
  }

  mw_rwlock_t lock_ = MW_RWLOCK_INIT;
};

MW_INTERNAL_END_TRUSTED

}  // namespace markword

MW_INTERNAL_ANNOTATE_STD_GUARDS(markword::SharedMutex)
MW_INTERNAL_ANNOTATE_SHARED_LOCK(markword::SharedMutex)

#endif
