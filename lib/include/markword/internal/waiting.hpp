// The waits of Monitor and Condition, written once for every kind of limit. Not for direct use.
//
// `Time` is a time point or Forever, and `Stop` is a std::stop_token or Unstoppable.
#ifndef MARKWORD_INTERNAL_WAITING_HPP
#define MARKWORD_INTERNAL_WAITING_HPP

#include <markword/waiting.h>
#include <markword/internal/deadline.hpp>
#include <markword/internal/errors.hpp>

#include <cerrno>
#include <condition_variable>
#include <exception>
#include <utility>
#if __cplusplus >= 202002L && __has_include(<stop_token>)
#include <stop_token>
#endif

namespace markword::detail {

struct Forever {};
struct Unstoppable {};

template <class Call>
int call_stoppably(Unstoppable /*stop*/, Call call) {
  return call();
}

#ifdef __cpp_lib_jthread
// A stop request makes the wait in `call` return ECANCELED, whether it comes before or during it.
template <class Call>
int call_stoppably(const std::stop_token& stop, Call call) {
  // Declared before the callback, so that the flag is cleared once nothing can set it again: the
  // callback's destructor waits if another thread is running it.
  const struct Scope {
    const std::stop_token& token;
    ~Scope() {
      if (token.stop_requested()) {
        mw_internal_forget_stop_v1();
      }
    }
  } scope{stop};
  const auto request = [thread = mw_self()] { mw_internal_request_stop_v1(thread); };
  const std::stop_callback<decltype(request)> callback(stop, request);
  return call();
}
#endif

// False if the wait has ended at its deadline or by a stop request. Throws for any other error.
inline bool succeeded(int error) {
  const bool gave_up = error == ETIMEDOUT || error == ECANCELED;
  check(gave_up ? 0 : error);
  return !gave_up;
}

MW_INTERNAL_BEGIN_TRUSTED

// A condition, or if that is null the monitor's own wait set.
struct WaitSet {
  mw_monitor_t* monitor;
  mw_cond_t* cond = nullptr;

  [[nodiscard]] int sleep(Forever /*time*/, bool /*may_wake_early*/ = false) const {
    return cond != nullptr ? mw_cond_wait(cond, monitor) : mw_wait(monitor);
  }

  // On a clock that is not the kernel's, a wait can time out too soon, and a notification may pass
  // before the next begins. So where the caller allows it, this returns 0 instead of waiting again.
  template <class Time>
  [[nodiscard]] int sleep(const Time& time, bool may_wake_early) const {
    bool is_over = false;
    const auto call = [&](const WaitSet* set, clockid_t clock, const timespec* deadline) {
      if (std::exchange(is_over, may_wake_early)) {
        return 0;
      }
      return set->cond != nullptr ? mw_cond_wait_until(set->cond, set->monitor, clock, deadline)
                                  : mw_wait_until(set->monitor, clock, deadline);
    };
    return call_until(call, this, time);
  }

  // A monitor's own wait promises never to wake spuriously.
  template <class Time>
  [[nodiscard]] std::cv_status wait(const Time& time) const {
    const int error = sleep(time, /*may_wake_early=*/cond != nullptr);
    return succeeded(error) ? std::cv_status::no_timeout : std::cv_status::timeout;
  }

  template <class Stop, class Time, class Predicate>
  bool wait(const Stop& stop, const Time& time, Predicate& ready) const {
    check(mw_holds(monitor) ? 0 : EPERM);  // Or a predicate that is true would hide the mistake.
    while (!ready()) {
      if (!succeeded(call_stoppably(stop, [&] { return sleep(time, /*may_wake_early=*/true); }))) {
        return static_cast<bool>(ready());
      }
    }
    return true;
  }
};

// One call of await. Its predicate runs in other threads too, but always under the monitor.
template <class Predicate>
class Awaiting {
 public:
  Awaiting(mw_monitor_t* monitor, Predicate& ready) : monitor_(monitor), ready_(ready) {}

  template <class Stop, class Time>
  bool run(const Stop& stop, const Time& time) {
    const int error = call_stoppably(stop, [&] { return sleep(time); });
    if (thrown_) {
      if (error == EINTR) {
        mw_interrupt(mw_self());  // Only one can be thrown, so the interrupt stays pending.
      }
      std::rethrow_exception(thrown_);
    }
    return succeeded(error);
  }

 private:
  int sleep(Forever /*time*/) { return mw_await(monitor_, test, this); }

  template <class Time>
  int sleep(const Time& time) {
    const auto call = [](Awaiting* self, clockid_t clock, const timespec* deadline) {
      return mw_await_until(self->monitor_, test, self, clock, deadline);
    };
    return call_until(call, this, time);
  }

  // An exception ends the wait, and is kept for the thread that it belongs to.
  static bool test(void* awaiting) noexcept {
    auto& self = *static_cast<Awaiting*>(awaiting);
#ifdef __cpp_exceptions
    try {
      return self.thrown_ || self.ready_();
    } catch (...) {
      self.thrown_ = std::current_exception();
      return true;
    }
#else
    return static_cast<bool>(self.ready_());
#endif
  }

  mw_monitor_t* monitor_;
  Predicate& ready_;
  std::exception_ptr thrown_;
};

MW_INTERNAL_END_TRUSTED

}  // namespace markword::detail

#endif
