// Monitors for C++20 coroutines on an io_uring event loop. The manual is markword_uring.hpp(3).
#ifndef MARKWORD_URING_HPP
#define MARKWORD_URING_HPP

#include <markword/uring.h>
#include <markword/markword.hpp>

#include <coroutine>
#include <optional>

namespace markword {
namespace detail {

struct KernelTime {
  clockid_t clock;
  timespec time;
};

inline KernelTime to_kernel_time(WideTime<std::chrono::steady_clock> time) {
  return {CLOCK_MONOTONIC, to_timespec(time.time_since_epoch())};
}

inline KernelTime to_kernel_time(WideTime<std::chrono::system_clock> time) {
  return {CLOCK_REALTIME, to_timespec(time.time_since_epoch())};
}

// A request begins when it is awaited. Its address is its user data.
class UringRequest {
 public:
  UringRequest(const UringRequest&) = delete;
  UringRequest& operator=(const UringRequest&) = delete;

  // False unless it was pending, and its co_await will now throw.
  bool cancel() noexcept { return coroutine_ && mw_uring_cancel(loop_, name()) == 0; }

  [[nodiscard]] bool await_ready() const noexcept { return false; }

  static void complete(const mw_uring_completion_t& completion) {
    auto& request = *reinterpret_cast<UringRequest*>(completion.user_data);
    request.result_ = completion.result;
    std::exchange(request.coroutine_, nullptr).resume();
  }

 protected:
  UringRequest(mw_uring_t* loop, std::optional<KernelTime> deadline)
      : loop_(loop), deadline_(deadline) {}
  ~UringRequest() = default;

  // True if the coroutine has to suspend.
  template <class Call, class TimedCall>
  bool begin(Call call, TimedCall call_until, Monitor& monitor, std::coroutine_handle<> coroutine) {
    mw_monitor_t* handle = monitor.native_handle();
    result_ = deadline_ ? call_until(loop_, handle, deadline_->clock, &deadline_->time, name())
                        : call(loop_, handle, name());
    coroutine_ = result_ == EINPROGRESS ? coroutine : nullptr;
    return result_ == EINPROGRESS;
  }

  // True if it was pending, which means that its coroutine is being destroyed.
  bool withdraw() noexcept {
    if (coroutine_ && mw_uring_withdraw(loop_, name()) != 0) {
      std::abort();  // On another thread. The loop would go on to resume freed memory.
    }
    return static_cast<bool>(coroutine_);
  }

  // Throws for any other failure.
  [[nodiscard]] bool timed_out() const {
    check(result_ == ETIMEDOUT ? 0 : result_);
    return result_ == ETIMEDOUT;
  }

 private:
  [[nodiscard]] std::uint64_t name() const { return reinterpret_cast<std::uintptr_t>(this); }

  mw_uring_t* loop_;
  std::optional<KernelTime> deadline_;
  std::coroutine_handle<> coroutine_;
  int result_ = 0;
};

}  // namespace detail

// Lets the coroutines of one thread await monitors through its ring.
class Uring {
 public:
  using Lock = std::unique_lock<Monitor>;

  // Yields a lock, which owns the monitor unless the time ran out.
  class [[nodiscard]] Entry : public detail::UringRequest {
   public:
    ~Entry() { withdraw(); }

    bool await_suspend(std::coroutine_handle<> coroutine) {
      return begin(mw_uring_enter, mw_uring_enter_until, monitor_, coroutine);
    }
    [[nodiscard]] Lock await_resume() {
      return timed_out() ? Lock(monitor_, std::defer_lock) : Lock(monitor_, std::adopt_lock);
    }

   private:
    friend Uring;
    Entry(mw_uring_t* loop, Monitor& monitor, std::optional<detail::KernelTime> deadline)
        : UringRequest(loop, deadline), monitor_(monitor) {}

    Monitor& monitor_;
  };

  // The monitor is held again when it yields or throws.
  class [[nodiscard]] Wait : public detail::UringRequest {
   public:
    ~Wait() {
      if (withdraw()) {
        lock_.release();  // The wait gave the monitor up, and will not get it back.
      }
    }

    bool await_suspend(std::coroutine_handle<> coroutine) {
      // The C call cannot tell this coroutine's hold from another's on the same thread.
      detail::check(lock_.owns_lock() ? 0 : EPERM);
      return begin(mw_uring_wait, mw_uring_wait_until, *lock_.mutex(), coroutine);
    }
    std::cv_status await_resume() {
      return timed_out() ? std::cv_status::timeout : std::cv_status::no_timeout;
    }

   private:
    friend Uring;
    Wait(mw_uring_t* loop, Lock& lock, std::optional<detail::KernelTime> deadline)
        : UringRequest(loop, deadline), lock_(lock) {}

    Lock& lock_;
  };

  explicit Uring(io_uring& ring, unsigned flags = 0) {
    detail::check(mw_uring_create(&loop_, &ring, flags));
  }
  ~Uring() { mw_uring_destroy(loop_); }
  Uring(const Uring&) = delete;
  Uring& operator=(const Uring&) = delete;

  Entry lock(Monitor& monitor) { return {loop_, monitor, std::nullopt}; }

  template <class Rep, class Period>
  Entry try_lock_for(Monitor& monitor, const std::chrono::duration<Rep, Period>& timeout) {
    return try_lock_until(monitor, detail::from_now(timeout));
  }

  template <class Clock, class Duration>
  Entry try_lock_until(Monitor& monitor, const std::chrono::time_point<Clock, Duration>& deadline) {
    return {loop_, monitor, detail::to_kernel_time(deadline)};
  }

  Wait wait(Lock& lock) { return {loop_, lock, std::nullopt}; }

  template <class Rep, class Period>
  Wait wait_for(Lock& lock, const std::chrono::duration<Rep, Period>& timeout) {
    return wait_until(lock, detail::from_now(timeout));
  }

  template <class Clock, class Duration>
  Wait wait_until(Lock& lock, const std::chrono::time_point<Clock, Duration>& deadline) {
    return {loop_, lock, detail::to_kernel_time(deadline)};
  }

  // Offer it each CQE. True if it was the library's own.
  bool claim(const io_uring_cqe& cqe) noexcept { return mw_uring_claim(loop_, &cqe); }

  // Resumes the coroutines whose requests can complete. Call it before each submit-and-wait.
  void dispatch() {
    mw_uring_completion_t completion;
    int error = 0;
    while ((error = mw_uring_next(loop_, &completion)) == 0) {
      detail::UringRequest::complete(completion);
    }
    detail::check(error == EAGAIN ? 0 : error);
  }

 private:
  mw_uring_t* loop_ = nullptr;
};

}  // namespace markword

#endif
