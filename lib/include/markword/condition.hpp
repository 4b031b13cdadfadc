// A monitor's conditions, for C++17 and later. The manual is mw_cond_wait(3).
#ifndef MARKWORD_CONDITION_HPP
#define MARKWORD_CONDITION_HPP

#include <markword/waiting.h>
#include <markword/internal/guard.hpp>
#include <markword/internal/waiting.hpp>
#include <markword/monitor.hpp>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace markword {

MW_INTERNAL_BEGIN_TRUSTED

// One more wait set for a monitor, with the members of std::condition_variable_any.
class Condition {
  // A monitor that the caller holds, or the guard by which it does.
  struct Held {
    Held(Monitor& held) MW_REQUIRES(held) : monitor(held.native_handle()) {}
    Held(std::unique_lock<Monitor>& lock) {
      detail::check(lock.owns_lock() ? 0 : EPERM);
      monitor = lock.mutex()->native_handle();
    }
    Held(detail::HeldMonitor& held) : monitor(held.native_handle()) {}
    template <class Value>
    Held(const detail::Guard<Value, Monitor>& guard) : Held(guard.monitor()) {}

    mw_monitor_t* monitor;
  };

 public:
  using native_handle_type = mw_cond_t*;

  constexpr Condition() noexcept = default;
  ~Condition() { mw_cond_destroy(&cond_); }
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;

  void wait(Held held) { detail::check(with(held).sleep(detail::Forever())); }

  template <class Rep, class Period>
  std::cv_status wait_for(Held held, const std::chrono::duration<Rep, Period>& timeout) {
    return with(held).wait(detail::from_now(timeout));
  }

  template <class Clock, class Duration>
  std::cv_status wait_until(Held held, const std::chrono::time_point<Clock, Duration>& deadline) {
    return with(held).wait(deadline);
  }

  template <class Predicate>
  void wait(Held held, Predicate ready) {
    with(held).wait(detail::Unstoppable(), detail::Forever(), ready);
  }

  template <class Rep, class Period, class Predicate>
  bool wait_for(Held held, const std::chrono::duration<Rep, Period>& timeout, Predicate ready) {
    return with(held).wait(detail::Unstoppable(), detail::from_now(timeout), ready);
  }

  template <class Clock, class Duration, class Predicate>
  bool wait_until(Held held, const std::chrono::time_point<Clock, Duration>& deadline,
                  Predicate ready) {
    return with(held).wait(detail::Unstoppable(), deadline, ready);
  }

#ifdef __cpp_lib_jthread
  template <class Predicate>
  bool wait(Held held, const std::stop_token& stop, Predicate ready) {
    return with(held).wait(stop, detail::Forever(), ready);
  }

  template <class Rep, class Period, class Predicate>
  bool wait_for(Held held, const std::stop_token& stop,
                const std::chrono::duration<Rep, Period>& timeout, Predicate ready) {
    return with(held).wait(stop, detail::from_now(timeout), ready);
  }

  template <class Clock, class Duration, class Predicate>
  bool wait_until(Held held, const std::stop_token& stop,
                  const std::chrono::time_point<Clock, Duration>& deadline, Predicate ready) {
    return with(held).wait(stop, deadline, ready);
  }
#endif

  void notify_one() noexcept { mw_cond_notify(&cond_); }
  void notify_all() noexcept { mw_cond_notify_all(&cond_); }

  [[nodiscard]] native_handle_type native_handle() noexcept { return &cond_; }

 private:
  detail::WaitSet with(Held held) { return {held.monitor, &cond_}; }

  mw_cond_t cond_ = MW_COND_INIT;
};

MW_INTERNAL_END_TRUSTED

}  // namespace markword

#endif
