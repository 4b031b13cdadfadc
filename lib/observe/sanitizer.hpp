// Describes monitors to the ThreadSanitizer of a program that was built with it.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier): ThreadSanitizer's names.
extern "C" {
[[gnu::weak]] void __tsan_mutex_pre_lock(void* address, unsigned flags);
[[gnu::weak]] void __tsan_mutex_post_lock(void* address, unsigned flags, int depth);
[[gnu::weak]] int __tsan_mutex_pre_unlock(void* address, unsigned flags);
[[gnu::weak]] void __tsan_mutex_post_unlock(void* address, unsigned flags);
[[gnu::weak]] void __tsan_mutex_destroy(void* address, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace mw::sanitizer {

// The flags of <sanitizer/tsan_interface.h>, which g++ does not always install.
inline constexpr unsigned kReentrant = 1U << 1;
inline constexpr unsigned kTry = 1U << 4;
inline constexpr unsigned kTryFailed = 1U << 5;
inline constexpr unsigned kLockAtDepth = 1U << 6;
inline constexpr unsigned kUnlockAllDepths = 1U << 7;

// A runtime that is itself instrumented has to show its orderings, not claim them.
inline bool is_present() {
#ifdef MW_INTERNAL_GENERIC_PORT
  return false;
#else
  return __tsan_mutex_pre_lock != nullptr;
#endif
}

template <class Enter>
int entering(void* monitor, bool may_give_up, Enter enter) {
  if (!is_present()) [[likely]] {
    return enter();
  }
  const unsigned flags = kReentrant | (may_give_up ? kTry : 0);
  __tsan_mutex_pre_lock(monitor, flags);
  const int error = enter();
  __tsan_mutex_post_lock(monitor, error == 0 ? flags : flags | kTry | kTryFailed, 1);
  return error;
}

inline void exiting(void* monitor) {
  __tsan_mutex_pre_unlock(monitor, 0);
  __tsan_mutex_post_unlock(monitor, 0);
}

// A held monitor is given up at any depth. Returns that depth, for retaken().
inline int released(void* monitor) {
  if (!is_present()) [[likely]] {
    return 0;
  }
  const int depth = __tsan_mutex_pre_unlock(monitor, kUnlockAllDepths);
  __tsan_mutex_post_unlock(monitor, 0);
  return depth;
}

// As a try: with an outer monitor still held, taking this one back is no new lock order.
inline void retaken(void* monitor, int depth) {
  if (is_present()) [[unlikely]] {
    __tsan_mutex_pre_lock(monitor, kReentrant | kTry);
    __tsan_mutex_post_lock(monitor, kReentrant | kTry | kLockAtDepth, depth);
  }
}

// For a call that does both.
template <class Call>
int releasing(void* monitor, Call call) {
  const int depth = released(monitor);
  const int error = call();
  retaken(monitor, depth);
  return error;
}

inline void destroyed(void* monitor) {
  if (is_present()) {
    __tsan_mutex_destroy(monitor, 0);
  }
}

inline void release(void* address) {
  if (is_present()) {
    __tsan_release(address);
  }
}

inline void acquire(void* address) {
  if (is_present()) {
    __tsan_acquire(address);
  }
}

}  // namespace mw::sanitizer
