// What the guards of Synchronized and of synchronized() are made of. Not for direct use.
#ifndef MARKWORD_INTERNAL_GUARD_HPP
#define MARKWORD_INTERNAL_GUARD_HPP

#include <markword/monitor.hpp>

#include <cerrno>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <type_traits>
#include <utility>

namespace markword::detail {

MW_INTERNAL_BEGIN_TRUSTED

// The members of a Monitor that need it held, for a class whose monitor() is sure to be.
#define MW_INTERNAL_FORWARD(member)                       \
  template <class... Args>                                \
  auto member(Args&&... args) const {                     \
    return monitor().member(std::forward<Args>(args)...); \
  }
#define MW_INTERNAL_FORWARD_WAITS  \
  MW_INTERNAL_FORWARD(wait)        \
  MW_INTERNAL_FORWARD(wait_for)    \
  MW_INTERNAL_FORWARD(wait_until)  \
  MW_INTERNAL_FORWARD(await)       \
  MW_INTERNAL_FORWARD(await_for)   \
  MW_INTERNAL_FORWARD(await_until) \
  MW_INTERNAL_FORWARD(notify_one)  \
  MW_INTERNAL_FORWARD(notify_all)  \
  MW_INTERNAL_FORWARD(yield)

// What a guard points to. Clang's analysis does not see through a guard, and would take a plain
// Monitor for one that is not held.
class HeldMonitor : public Monitor {
 public:
  MW_INTERNAL_FORWARD_WAITS

 private:
  [[nodiscard]] Monitor& monitor() const { return const_cast<HeldMonitor&>(*this); }
};

// Holds a lock, and points to the value that it guards. A constant value needs only a read lock.
template <class Value, class Lock>
class [[nodiscard]] Guard {
 public:
  static constexpr bool kIsShared = std::is_const_v<Value> && !std::is_same_v<Lock, Monitor>;
  using Hold = std::conditional_t<kIsShared, std::shared_lock<Lock>, std::unique_lock<Lock>>;

  // `how` is nothing, a time or a tag, as for the constructors of std::unique_lock.
  template <class... How>
  Guard(Value& value, Lock& lock, const How&... how)
      : hold_(lock, how...), value_(std::addressof(value)) {}

  // Owns nothing: another guard of this thread holds the lock for it.
  explicit Guard(Value& value) noexcept : value_(std::addressof(value)) {}

  Guard(Guard&& other) noexcept
      : hold_(std::move(other.hold_)), value_(std::exchange(other.value_, nullptr)) {}

  Guard& operator=(Guard&& other) noexcept {
    if (this != &other) {
      hold_ = std::move(other.hold_);
      value_ = std::exchange(other.value_, nullptr);
    }
    return *this;
  }

  explicit operator bool() const noexcept {
    return hold_.mutex() != nullptr ? hold_.owns_lock() : value_ != nullptr;
  }

  Value& operator*() const { return *operator->(); }
  Value* operator->() const {
    check(*this ? 0 : EPERM);
    return value_;
  }

  void lock() { hold_.lock(); }
  void unlock() { hold_.unlock(); }

  // The rest are the monitor's.
  [[nodiscard]] Monitor& monitor() const MW_ASSERT_CAPABILITY(monitor()) {
    check(hold_.owns_lock() ? 0 : EPERM);
    return *hold_.mutex();
  }

  MW_INTERNAL_FORWARD_WAITS

 private:
  Hold hold_;
  Value* value_;
};

#undef MW_INTERNAL_FORWARD_WAITS
#undef MW_INTERNAL_FORWARD

MW_INTERNAL_END_TRUSTED

}  // namespace markword::detail

#endif
