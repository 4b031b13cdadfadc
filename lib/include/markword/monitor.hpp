// The monitor for C++17 and later. The manual is markword.hpp(3).
#ifndef MARKWORD_MONITOR_HPP
#define MARKWORD_MONITOR_HPP

#include <markword/monitor.h>
#include <markword/internal/class_monitor.hpp>
#include <markword/internal/deadline.hpp>
#include <markword/internal/errors.hpp>
#include <markword/internal/std_guards.hpp>
#include <markword/internal/waiting.hpp>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <type_traits>
#include <utility>

namespace markword {

using ThreadId = mw_thread_t;

// False if the thread has exited.
inline bool interrupt(ThreadId thread) noexcept { return mw_interrupt(thread) == 0; }

namespace this_thread {

[[nodiscard]] inline ThreadId get_id() noexcept { return mw_self(); }

// Reads and clears the interrupt flag.
inline bool interrupted() noexcept { return mw_interrupted(); }

}  // namespace this_thread

enum class State : std::uint8_t {
  unlocked = MW_UNLOCKED,
  biased = MW_BIASED,
  thin = MW_THIN,
  inflated = MW_INFLATED,
  marked = MW_MARKED,
};

MW_INTERNAL_BEGIN_TRUSTED

// A recursive timed mutex and its condition variable, in eight bytes.
class MW_CAPABILITY("monitor") Monitor {
 public:
  using native_handle_type = mw_monitor_t*;

  constexpr Monitor() noexcept = default;
  ~Monitor() { mw_destroy(&monitor_); }

  // A copy of an object is another object, so copying touches neither lock, hash nor age.
  constexpr Monitor(const Monitor& /*other*/) noexcept {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp)
  Monitor& operator=(const Monitor& /*other*/) noexcept { return *this; }

  // The hash and age move. Both monitors must be idle. If this could throw, a vector would copy.
  Monitor(Monitor&& other) noexcept { *this = std::move(other); }
  Monitor& operator=(Monitor&& other) noexcept {
    if (const int error = mw_move(&other.monitor_, &monitor_); error != 0) {
      detail::fail_to_move(error);
    }
    return *this;
  }

  void lock() MW_ACQUIRE() { detail::check(mw_enter(&monitor_)); }
  void unlock() MW_RELEASE() { detail::check(mw_exit(&monitor_)); }
  void yield() MW_REQUIRES(this) { detail::check(mw_yield(&monitor_)); }

  [[nodiscard]] bool try_lock() noexcept MW_TRY_ACQUIRE(true) {
    return mw_try_enter(&monitor_) == 0;
  }

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_for(const std::chrono::duration<Rep, Period>& timeout)
      MW_TRY_ACQUIRE(true) {
    return try_lock() || try_lock_until(detail::from_now(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration>& deadline)
      MW_TRY_ACQUIRE(true) {
    return detail::call_until(mw_enter_until, &monitor_, deadline) == 0;
  }

  void wait() MW_REQUIRES(this) { detail::check(wait_set().sleep(detail::Forever())); }

  template <class Rep, class Period>
  std::cv_status wait_for(const std::chrono::duration<Rep, Period>& timeout) MW_REQUIRES(this) {
    return wait_set().wait(detail::from_now(timeout));
  }

  template <class Clock, class Duration>
  std::cv_status wait_until(const std::chrono::time_point<Clock, Duration>& deadline)
      MW_REQUIRES(this) {
    return wait_set().wait(deadline);
  }

  template <class Predicate>
  void wait(Predicate ready) MW_REQUIRES(this) {
    wait_set().wait(detail::Unstoppable(), detail::Forever(), ready);
  }

  template <class Rep, class Period, class Predicate>
  bool wait_for(const std::chrono::duration<Rep, Period>& timeout, Predicate ready)
      MW_REQUIRES(this) {
    return wait_set().wait(detail::Unstoppable(), detail::from_now(timeout), ready);
  }

  template <class Clock, class Duration, class Predicate>
  bool wait_until(const std::chrono::time_point<Clock, Duration>& deadline, Predicate ready)
      MW_REQUIRES(this) {
    return wait_set().wait(detail::Unstoppable(), deadline, ready);
  }

  // These need no notify: whoever releases the monitor tests the predicate.
  template <class Predicate>
  void await(Predicate ready) MW_REQUIRES(this) {
    detail::Awaiting(&monitor_, ready).run(detail::Unstoppable(), detail::Forever());
  }

  template <class Rep, class Period, class Predicate>
  bool await_for(const std::chrono::duration<Rep, Period>& timeout, Predicate ready)
      MW_REQUIRES(this) {
    return detail::Awaiting(&monitor_, ready).run(detail::Unstoppable(), detail::from_now(timeout));
  }

  template <class Clock, class Duration, class Predicate>
  bool await_until(const std::chrono::time_point<Clock, Duration>& deadline, Predicate ready)
      MW_REQUIRES(this) {
    return detail::Awaiting(&monitor_, ready).run(detail::Unstoppable(), deadline);
  }

#ifdef __cpp_lib_jthread
  template <class Predicate>
  bool wait(const std::stop_token& stop, Predicate ready) MW_REQUIRES(this) {
    return wait_set().wait(stop, detail::Forever(), ready);
  }

  template <class Rep, class Period, class Predicate>
  bool wait_for(const std::stop_token& stop, const std::chrono::duration<Rep, Period>& timeout,
                Predicate ready) MW_REQUIRES(this) {
    return wait_set().wait(stop, detail::from_now(timeout), ready);
  }

  template <class Clock, class Duration, class Predicate>
  bool wait_until(const std::stop_token& stop,
                  const std::chrono::time_point<Clock, Duration>& deadline, Predicate ready)
      MW_REQUIRES(this) {
    return wait_set().wait(stop, deadline, ready);
  }

  template <class Predicate>
  bool await(const std::stop_token& stop, Predicate ready) MW_REQUIRES(this) {
    return detail::Awaiting(&monitor_, ready).run(stop, detail::Forever());
  }

  template <class Rep, class Period, class Predicate>
  bool await_for(const std::stop_token& stop, const std::chrono::duration<Rep, Period>& timeout,
                 Predicate ready) MW_REQUIRES(this) {
    return detail::Awaiting(&monitor_, ready).run(stop, detail::from_now(timeout));
  }

  template <class Clock, class Duration, class Predicate>
  bool await_until(const std::stop_token& stop,
                   const std::chrono::time_point<Clock, Duration>& deadline, Predicate ready)
      MW_REQUIRES(this) {
    return detail::Awaiting(&monitor_, ready).run(stop, deadline);
  }
#endif

  void notify_one() MW_REQUIRES(this) { detail::check(mw_notify(&monitor_)); }
  void notify_all() MW_REQUIRES(this) { detail::check(mw_notify_all(&monitor_)); }

  void assert_held() const noexcept MW_ASSERT_CAPABILITY() { mw_assert_held(&monitor_); }
  [[nodiscard]] bool is_held() const noexcept { return mw_holds(&monitor_); }
  [[nodiscard]] bool is_idle() const noexcept { return mw_is_idle(&monitor_); }
  [[nodiscard]] State state() const noexcept { return static_cast<State>(mw_state(&monitor_)); }

  [[nodiscard]] std::uint32_t hash() noexcept { return mw_hash(&monitor_); }
  [[nodiscard]] unsigned age() const noexcept { return mw_age(&monitor_); }
  void set_age(unsigned age) { detail::check(mw_set_age(&monitor_, age)); }

  // Returns where the object now is: at `copy`, at another collector's copy, or here if in use.
  Monitor& forward(Monitor& copy) {
    const int error = mw_forward(&monitor_, &copy.monitor_);
    detail::check(error == EBUSY || error == ESTALE ? 0 : error);
    return error == 0 ? copy : error == EBUSY ? *this : *forwardee();
  }
  [[nodiscard]] Monitor* forwardee() const noexcept {
    return reinterpret_cast<Monitor*>(mw_forwardee(&monitor_));
  }

  [[nodiscard]] native_handle_type native_handle() noexcept MW_RETURN_CAPABILITY(this) {
    return &monitor_;
  }

 private:
  detail::WaitSet wait_set() { return {&monitor_}; }

  mw_monitor_t monitor_ = MW_MONITOR_INIT;
};

MW_INTERNAL_END_TRUSTED

static_assert(sizeof(Monitor) == sizeof(mw_monitor_t) && std::is_standard_layout_v<Monitor>);

#ifdef __cpp_rtti
// The one monitor that the whole process has for T. It is never destroyed.
template <class T>
[[nodiscard]] Monitor& class_monitor() {
  mw_monitor_t* monitor = detail::class_monitor<std::remove_cv_t<std::remove_reference_t<T>>>();
  if (monitor == nullptr) {
    detail::fail(ENOMEM);
  }
  return *reinterpret_cast<Monitor*>(monitor);
}
#else
template <class T>
Monitor& class_monitor() = delete;  // Shared objects agree on a type by its name, which needs RTTI.
#endif

}  // namespace markword

MW_INTERNAL_ANNOTATE_STD_GUARDS(markword::Monitor)

#endif
