// A value together with its lock. The manual is markword_synchronized.hpp(3).
#ifndef MARKWORD_SYNCHRONIZED_HPP
#define MARKWORD_SYNCHRONIZED_HPP

#include <markword/internal/guard.hpp>
#include <markword/monitor.hpp>
#include <markword/shared_mutex.hpp>

#include <chrono>
#include <functional>
#include <mutex>
#include <type_traits>
#include <utility>

namespace markword {

MW_INTERNAL_BEGIN_TRUSTED

// A value that can be reached only while its lock is held. That is a Monitor or a SharedMutex.
template <class T, class Lock = Monitor>
class Synchronized {
  static_assert(std::is_same_v<Lock, Monitor> || std::is_same_v<Lock, SharedMutex>);

  // Leaves it with no copy constructor if T has none, so that containers can tell.
  struct Never;
  using Original = std::conditional_t<std::is_copy_constructible_v<T>, Synchronized, Never>;

 public:
  using value_type = T;
  using Locked = detail::Guard<T, Lock>;
  using ConstLocked = detail::Guard<const T, Lock>;

  constexpr Synchronized() : value_() {}
  constexpr explicit Synchronized(T value) : value_(std::move(value)) {}

  template <class... Args>
  constexpr explicit Synchronized(std::in_place_t /*tag*/, Args&&... args)
      : value_(std::forward<Args>(args)...) {}

  // A copy takes each lock in turn, and never both.
  Synchronized(const Original& other) : value_(*other.lock()) {}
  Synchronized& operator=(const Original& other) {
    T copy(*other.lock());
    *lock() = std::move(copy);
    return *this;
  }

  // A move takes neither. The lock goes first, and stops the program if it is in use.
  Synchronized(Synchronized&&) = default;             // NOLINT(*-noexcept-move-*): as T's is.
  Synchronized& operator=(Synchronized&&) = default;  // NOLINT(*-noexcept-move-*)

  // The annotations let a program use monitor() while it has the guard.
  Locked lock() MW_ASSERT_CAPABILITY(lock_) { return {value_, lock_}; }
  Locked try_lock() { return {value_, lock_, std::try_to_lock}; }

  template <class Rep, class Period>
  Locked try_lock_for(const std::chrono::duration<Rep, Period>& timeout) {
    return {value_, lock_, timeout};
  }

  template <class Clock, class Duration>
  Locked try_lock_until(const std::chrono::time_point<Clock, Duration>& deadline) {
    return {value_, lock_, deadline};
  }

  ConstLocked lock() const MW_ASSERT_CAPABILITY(lock_) { return {value_, lock_}; }
  ConstLocked lock_shared() const { return lock(); }
  ConstLocked try_lock_shared() const { return {value_, lock_, std::try_to_lock}; }

  template <class Rep, class Period>
  ConstLocked try_lock_shared_for(const std::chrono::duration<Rep, Period>& timeout) const {
    return {value_, lock_, timeout};
  }

  template <class Clock, class Duration>
  ConstLocked try_lock_shared_until(
      const std::chrono::time_point<Clock, Duration>& deadline) const {
    return {value_, lock_, deadline};
  }

  // Holds the lock until the end of the full expression.
  Locked operator->() { return lock(); }
  ConstLocked operator->() const { return lock(); }

  // These return by value, as a reference would outlive the lock.
  template <class Function>
  auto with_lock(Function&& function) {
    return std::invoke(std::forward<Function>(function), *lock());
  }

  template <class Function>
  auto with_lock(Function&& function) const {
    return std::invoke(std::forward<Function>(function), *lock());
  }

  template <class Function>
  auto with_lock_shared(Function&& function) const {
    return with_lock(std::forward<Function>(function));
  }

  [[nodiscard]] Monitor& monitor() const noexcept MW_RETURN_CAPABILITY(lock_) { return lock_; }

 private:
  template <class First, class Second>
  friend auto lock_both(First& first, Second& second);

  mutable Lock lock_;
  T value_;
};

namespace detail {

// Blocks on each in turn, and waits for the other only so long, so it cannot deadlock even with a
// thread that nests the two locks by hand. A mere try would do for that, but would never get the
// second lock while readers overlap there. Callers agree on which lock is the lower, so among them
// only one direction waits at all.
template <class Lower, class Higher>
void lock_in_order(Lower& lower, Higher& higher) {
  for (std::chrono::microseconds patience(100);; patience *= 2) {
    lower.lock();
    if (higher.try_lock_for(patience)) {
      return;
    }
    lower.unlock();
    higher.lock();
    if (lower.try_lock()) {
      return;
    }
    higher.unlock();
  }
}

}  // namespace detail

// Locks two Synchronized values, and returns a pair of guards. A constant one is locked for
// reading.
template <class First, class Second>
[[nodiscard]] auto lock_both(First& first, Second& second) {
  using FirstGuard = decltype(first.lock());
  using SecondGuard = decltype(second.lock());
  using Guards = std::pair<FirstGuard, SecondGuard>;
  const void* const first_at = &first.lock_;
  const void* const second_at = &second.lock_;

  // A Monitor or a reader can enter twice, but a writer has to hold the lock for both.
  constexpr bool kFirstWrites =
      !FirstGuard::kIsShared && !std::is_same_v<decltype(first.lock_), Monitor>;
  constexpr bool kSecondWrites =
      !SecondGuard::kIsShared && !std::is_same_v<decltype(second.lock_), Monitor>;
  if (first_at == second_at) {
    return kFirstWrites    ? Guards(first.lock(), SecondGuard(second.value_))
           : kSecondWrites ? Guards(FirstGuard(first.value_), second.lock())
                           : Guards(first.lock(), second.lock());
  }

  typename FirstGuard::Hold first_hold(first.lock_, std::defer_lock);
  typename SecondGuard::Hold second_hold(second.lock_, std::defer_lock);
  if (std::less<>()(first_at, second_at)) {
    detail::lock_in_order(first_hold, second_hold);
  } else {
    detail::lock_in_order(second_hold, first_hold);
  }
  return Guards(FirstGuard(first.value_, *first_hold.release(), std::adopt_lock),
                SecondGuard(second.value_, *second_hold.release(), std::adopt_lock));
}

MW_INTERNAL_END_TRUSTED

}  // namespace markword

#endif
