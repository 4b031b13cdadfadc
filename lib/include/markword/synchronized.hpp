// A value together with its lock. The manual is markword.hpp(3).
#ifndef MARKWORD_SYNCHRONIZED_HPP
#define MARKWORD_SYNCHRONIZED_HPP

#include <markword/monitor.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace markword {

// A value that can be reached only while its monitor is held.
template <class T>
class Synchronized {
  // Holds the monitor for as long as it lives, and points to the value.
  template <class Value>
  class [[nodiscard]] Guard {
   public:
    Guard(Monitor& monitor, Value& value) : lock_(monitor), value_(value) {}
    Value& operator*() const noexcept { return value_; }
    Value* operator->() const noexcept { return std::addressof(value_); }

   private:
    std::lock_guard<Monitor> lock_;
    Value& value_;
  };

 public:
  using value_type = T;
  using Locked = Guard<T>;
  using ConstLocked = Guard<const T>;

  constexpr Synchronized() : value_() {}
  constexpr explicit Synchronized(T value) : value_(std::move(value)) {}

  template <class... Args>
  constexpr explicit Synchronized(std::in_place_t /*tag*/, Args&&... args)
      : value_(std::forward<Args>(args)...) {}

  Locked lock() { return {monitor_, value_}; }
  ConstLocked lock() const { return {monitor_, value_}; }

  // Holds the monitor until the end of the full expression.
  Locked operator->() { return lock(); }
  ConstLocked operator->() const { return lock(); }

  // Returns by value, as a reference would outlive the lock.
  template <class Function>
  auto with_lock(Function&& function) {
    return std::invoke(std::forward<Function>(function), *lock());
  }

  template <class Function>
  auto with_lock(Function&& function) const {
    return std::invoke(std::forward<Function>(function), *lock());
  }

  [[nodiscard]] Monitor& monitor() const noexcept { return monitor_; }

 private:
  mutable Monitor monitor_;
  T value_;
};

}  // namespace markword

#endif
