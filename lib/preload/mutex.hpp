// A pthread_mutex_t as markword uses it.
//
// The mark word lies in the robust-list links, which no mutex of ours needs. glibc's own fields are
// left as they are, so its static initialisers keep their meaning, and they form a second, glibc
// mutex: the bridge. A wait on a process-shared condition variable takes the bridge, releases the
// mark word and lets glibc release the bridge. The next owner passes over the bridge, and so cannot
// cause a signal before that wait has begun.
#pragma once

#include <cerrno>
#include <cstddef>

#include "lib/monitor/inflated_path.hpp"
#include "lib/preload/glibc.hpp"

namespace mw {

class Mutex {
 public:
  explicit Mutex(pthread_mutex_t* mutex) : mutex_(mutex) {}

  // False for the kinds that stay glibc's, and for a destroyed mutex. A misaligned one stays too:
  // its word could span two cache lines, where a load tears and a CAS locks the bus or traps.
  [[nodiscard]] bool is_ours() const {
    return (glibc_kind() & ~(kType | kElision)) == 0 &&
           reinterpret_cast<uintptr_t>(word()) % alignof(uint64_t) == 0;
  }

  int init(const pthread_mutexattr_t* attributes) const;
  [[nodiscard]] int destroy() const;

  // With no deadline it only tries.
  [[nodiscard, gnu::always_inline]] int lock(const Deadline* deadline) const {
    if (!is_ours()) [[unlikely]] {
      return lock_in_glibc(mutex_, deadline);
    }
    auto entry = mw_internal_fast_enter(inlined_self(), word(),
                                        (glibc_kind() & kType) == PTHREAD_MUTEX_RECURSIVE);
    if (entry == MW_INTERNAL_PUBLISHED && enter_vacant(*inlined_self(), word())) {
      entry = MW_INTERNAL_ENTERED;
    }
    if (entry == MW_INTERNAL_ENTERED && !bridge_is_taken()) [[likely]] {
      return 0;
    }
    return finish_lock(mutex_, entry, deadline);
  }

  // Only a mutex of ours can have a word that these expect.
  [[nodiscard, gnu::always_inline]] int unlock() const {
    ThreadRecord* thread = inlined_self();
    return mw_internal_fast_exit(thread, word()) || exit_unattended(thread, word())
               ? 0
               : finish_unlock(mutex_);
  }

  // The condition waits that will want it back. Atomic, as a waiter need not hold it.
  void count_waiter(int change) const {
    if (is_ours()) {
      shared(waiters()).fetch_add(change, kRelaxed);
    }
  }

  // For the owner of the mark word.
  void take_bridge() const;

  static constexpr Deadline kNever{};

 private:
  // Of glibc's __kind. It sets an elision bit to mark a type as chosen on purpose.
  static constexpr int kType = 3;
  static constexpr int kElision = 256 | 512;
  static constexpr int kDestroyed = -1;

  static int lock_in_glibc(pthread_mutex_t* mutex, const Deadline* deadline);
  static int finish_lock(pthread_mutex_t* mutex, mw_internal_entry entry, const Deadline* deadline);
  static int finish_unlock(pthread_mutex_t* mutex);

  [[nodiscard]] int glibc_kind() const { return mutex_->__data.__kind; }
  [[nodiscard]] uint64_t* word() const {
    return reinterpret_cast<uint64_t*>(mutex_->__size + kWordInMutex);
  }
  [[nodiscard]] uint32_t& waiters() const { return reinterpret_cast<uint32_t*>(word() + 1)[0]; }
  [[nodiscard]] uint32_t& bridge_generation() const {
    return reinterpret_cast<uint32_t*>(word() + 1)[1];
  }
  [[nodiscard]] Lock core() const;

  // Ordered by the mark word, which a waiter releases after taking the bridge.
  [[nodiscard]] bool bridge_is_taken() const {
    return shared(mutex_->__data.__lock).load(kRelaxed) != 0;
  }

  pthread_mutex_t* mutex_;
};

static_assert(offsetof(pthread_mutex_t, __data.__list) == kWordInMutex);

}  // namespace mw
