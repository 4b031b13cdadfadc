// Sends each call on a pthread_mutex_t to our Mutex or to glibc.
#pragma once

#include "lib/mutex/mutex.hpp"
#include "lib/preload/observed.hpp"

namespace mw {

// Of glibc's __kind.
inline constexpr int kRobustKind = 16;
inline constexpr int kInheritingKind = 32;
inline constexpr int kSharedKind = 128;
inline constexpr int kElisionBits = 256 | 512;  // It sets one to mark a type as chosen on purpose.

// False for the kinds that stay glibc's, and for a destroyed mutex. A misaligned one stays too: its
// word could span two cache lines, where a CAS locks the bus or traps.
inline bool is_plain(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & ~(Mutex::kType | kElisionBits)) == 0 &&
         reinterpret_cast<uintptr_t>(mutex) % alignof(Mutex) == 0;
}

inline Mutex& as_ours(pthread_mutex_t* mutex) { return *reinterpret_cast<Mutex*>(mutex); }

// For the observers. Our mutexes and robust ones use the links. Any other may use glibc's count of
// spins instead.
[[gnu::always_inline]] inline Access access_to(pthread_mutex_t* mutex, int kind, bool is_ours,
                                               const CallSite& site) {
  const int type = kind & Mutex::kType;
  const bool is_robust = (kind & kRobustKind) != 0;
  const bool uses_links = is_ours || is_robust;
  const bool checks_owner = type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK ||
                            (kind & (kRobustKind | kInheritingKind)) != 0;
  void* spare = uses_links ? static_cast<void*>(&mutex->__data.__spins) : &mutex->__data.__list;
  return {.lock = {mutex, LockType::mutex},
          .traits = trait_if(checks_owner, kChecksOwner) | trait_if(is_robust, kRobust) |
                    sharing_of(mutex, (kind & kSharedKind) != 0),
          .spare = static_cast<uint32_t*>(spare),
          .site = site};
}

[[gnu::always_inline]] inline Access access_to(pthread_mutex_t* mutex, const CallSite& site) {
  return access_to(mutex, mutex->__data.__kind, is_plain(mutex) && !glibc::keeps_every_lock(),
                   site);
}

// For any mutex and any thread. With no deadline it only tries.
[[gnu::noinline]] int lock_any_mutex(pthread_mutex_t* mutex, const Deadline* deadline);
[[gnu::noinline]] int unlock_any_mutex(pthread_mutex_t* mutex);

// For a call, or the end of a wait, of which the observers hear from the caller.
int lock_unheard(pthread_mutex_t* mutex, const Deadline* deadline);
int unlock_unheard(pthread_mutex_t* mutex);

// The two common types have paths of their own, in which the type is a constant.
template <class Ours, class Any>
[[gnu::always_inline]] inline int by_type(pthread_mutex_t* mutex, ThreadRecord* self, bool is_fast,
                                          Ours ours, Any any) {
  if (is_fast) [[likely]] {
    const int kind = mutex->__data.__kind & ~kElisionBits;
    if (kind == PTHREAD_MUTEX_NORMAL) [[likely]] {
      return ours(Mutex::Caller{self, &glibc::thread_id(), PTHREAD_MUTEX_NORMAL});
    }
    if (kind == PTHREAD_MUTEX_RECURSIVE) [[likely]] {
      return ours(Mutex::Caller{self, &glibc::thread_id(), PTHREAD_MUTEX_RECURSIVE});
    }
  }
  return any();
}

[[gnu::always_inline]] inline int lock_mutex(pthread_mutex_t* mutex, const Deadline* deadline) {
  ThreadRecord* self = t_ready;
  Port::prefetch_for_write(mutex);  // To read its kind would fetch it shared, and the CAS again.
  return by_type(
      mutex, self, MW_INTERNAL_LIKELY(self != nullptr) && self->skips_metering(mutex),
      [=](Mutex::Caller caller)
          __attribute__((always_inline)) { return as_ours(mutex).lock(caller, deadline); },
      [=] { return lock_any_mutex(mutex, deadline); });
}

[[gnu::always_inline]] inline int unlock_mutex(pthread_mutex_t* mutex) {
  ThreadRecord* self = t_ready_to_unlock;
  return by_type(
      mutex, self, self != nullptr && reinterpret_cast<uintptr_t>(mutex) % alignof(Mutex) == 0,
      [=](Mutex::Caller caller)
          __attribute__((always_inline)) { return as_ours(mutex).unlock(caller); },
      [=] { return unlock_any_mutex(mutex); });
}

}  // namespace mw
