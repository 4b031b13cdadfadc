#include "lib/observe/sanitizer.hpp"

#include <markword/rwlock.h>

#include "arch/valgrind.hpp"
#include "lib/observe/observer.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): others' names.
extern "C" {
[[gnu::weak]] void __tsan_mutex_pre_lock(void* address, unsigned flags);
[[gnu::weak]] void __tsan_mutex_post_lock(void* address, unsigned flags, int depth);
[[gnu::weak]] int __tsan_mutex_pre_unlock(void* address, unsigned flags);
[[gnu::weak]] void __tsan_mutex_post_unlock(void* address, unsigned flags);
[[gnu::weak]] void __tsan_mutex_destroy(void* address, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);

// The linker's, for the two ends of this library.
[[gnu::visibility("hidden")]] extern const char __ehdr_start[], _end[];
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace mw {
namespace {

// The flags of <sanitizer/tsan_interface.h>, which g++ does not always install.
constexpr unsigned kReentrant = 1U << 1;
constexpr unsigned kReadReentrant = 1U << 2;
constexpr unsigned kRead = 1U << 3;
constexpr unsigned kTry = 1U << 4;
constexpr unsigned kTryFailed = 1U << 5;
constexpr unsigned kLockAtDepth = 1U << 6;
constexpr unsigned kUnlockAllDepths = 1U << 7;

// A runtime that is itself instrumented has to show its orderings, not claim them.
#ifdef MW_INTERNAL_GENERIC_PORT
constexpr bool kIsInstrumented = true;
#else
constexpr bool kIsInstrumented = false;
#endif

// A race detector reads the memory at a lock's address, and remembers the lock for as long as that
// memory. So of a monitor by address it is told only that each release comes before the next entry.
bool is_by_address(const Access& access) { return (access.traits & kByAddress) != 0; }

// Of the read-write locks, only the linked one checks its owner.
bool is_linked(const Access& access) {
  return access.lock.type == LockType::monitor ||
         (access.lock.type == LockType::rwlock && (access.traits & kChecksOwner) != 0);
}

bool is_embedded(const Access& access) { return is_linked(access) && !is_by_address(access); }

// It has interposers of its own for the pthread locks.
class ThreadSanitizerObserver final : public Observer {
  static void* address_of(Subject lock) { return const_cast<void*>(lock.object); }
  static unsigned flags_of(const Access& access) {
    return (access.shared ? kRead | kReadReentrant : kReentrant) | (access.may_give_up ? kTry : 0);
  }

  static void unlock(const Access& access, unsigned flags) {
    if (is_by_address(access)) {
      __tsan_release(address_of(access.lock));
    } else if (is_embedded(access)) {
      __tsan_mutex_pre_unlock(address_of(access.lock), flags | (access.shared ? kRead : 0));
      __tsan_mutex_post_unlock(address_of(access.lock), 0);
    }
  }

  void before_acquire(const Access& access) override {
    if (is_embedded(access)) {
      __tsan_mutex_pre_lock(address_of(access.lock), flags_of(access));
    }
  }

  void after_acquire(const Access& access, bool acquired) override {
    if (is_embedded(access)) {
      __tsan_mutex_post_lock(address_of(access.lock),
                             flags_of(access) | (acquired ? 0 : kTry | kTryFailed), 1);
    } else if (is_by_address(access) && acquired) {
      __tsan_acquire(address_of(access.lock));
    }
  }

  void before_release(const Access& access) override { unlock(access, 0); }

  void before_suspend(const Access& access) override { unlock(access, kUnlockAllDepths); }

  // As a try: with an outer monitor still held, taking this one back is no new lock order.
  void after_resume(const Access& access) override {
    if (is_by_address(access)) {
      __tsan_acquire(address_of(access.lock));
      return;
    }
    __tsan_mutex_pre_lock(address_of(access.lock), kReentrant | kTry);
    __tsan_mutex_post_lock(address_of(access.lock), kReentrant | kTry | kLockAtDepth,
                           static_cast<int>(access.entries));
  }

  void on_destroy(const Access& access) override {
    if (is_embedded(access)) {
      __tsan_mutex_destroy(address_of(access.lock), 0);
    }
  }

  void before_interrupt(const ThreadRecord& thread) override {
    __tsan_release(const_cast<ThreadRecord*>(&thread));
  }
  void after_interrupt(const ThreadRecord& thread) override {
    __tsan_acquire(const_cast<ThreadRecord*>(&thread));
  }

  void before_forwarding(const void* copy) override { __tsan_release(const_cast<void*>(copy)); }
  void after_following(const void* copy) override { __tsan_acquire(const_cast<void*>(copy)); }
};

// To Helgrind and DRD a monitor is a lock that is held for writing, from the first entry to the
// last exit. They see the pthread locks for themselves, as those stay glibc's.
class ValgrindObserver final : public Observer {
  // They remember a lock until it is destroyed, so it gets an address that no pthread lock has.
  static void send(valgrind::Request request, const void* object, bool for_writing = true) {
    valgrind::send(request, static_cast<const char*>(object) + 1, for_writing ? 1 : 0);
  }

  // DRD refuses an ordering at an address where it has known a lock.
  static const void* tag_for(const void* object) {
    return reinterpret_cast<const void*>(~reinterpret_cast<uintptr_t>(object));
  }

  void before_acquire(const Access& access) override {
    if (is_embedded(access)) {
      const bool is_rwlock = access.lock.type == LockType::rwlock;
      valgrind::ignore_races_in(access.lock.object,
                                is_rwlock ? sizeof(mw_rwlock_t) : sizeof(mw_monitor_t));
    }
  }

  void after_acquire(const Access& access, bool acquired) override {
    if (is_linked(access) && acquired && access.entries == 1) {
      after_resume(access);
    }
  }

  void before_release(const Access& access) override {
    if (is_linked(access) && access.entries == 1) {
      before_suspend(access);
    }
  }

  void before_suspend(const Access& access) override {
    if (is_by_address(access)) {
      send(valgrind::Request::happens_before, tag_for(access.lock.object));
    } else {
      send(valgrind::Request::lock_released, access.lock.object, !access.shared);
    }
  }
  void after_resume(const Access& access) override {
    if (is_by_address(access)) {
      send(valgrind::Request::happens_after, tag_for(access.lock.object));
    } else {
      send(valgrind::Request::lock_acquired, access.lock.object, !access.shared);
    }
  }

  // Helgrind has to forget the lock's place in the order, and refuses one that it has never seen.
  // DRD, which alone gives threads an id, keeps no order.
  void on_destroy(const Access& access) override {
    if (is_embedded(access) && !valgrind::send(valgrind::Request::drd_thread_id)) {
      send(valgrind::Request::lock_created, access.lock.object);
      send(valgrind::Request::lock_destroyed, access.lock.object);
    }
  }

  void before_interrupt(const ThreadRecord& thread) override {
    send(valgrind::Request::happens_before, &thread);
  }
  void after_interrupt(const ThreadRecord& thread) override {
    send(valgrind::Request::happens_after, &thread);
  }

  void before_forwarding(const void* copy) override {
    send(valgrind::Request::happens_before, tag_for(copy));
  }
  void after_following(const void* copy) override {
    send(valgrind::Request::happens_after, tag_for(copy));
  }
};

constinit ThreadSanitizerObserver g_thread_sanitizer;
constinit ValgrindObserver g_valgrind;

}  // namespace

void observe_for_race_detector() {
  if (!kIsInstrumented && __tsan_mutex_pre_lock != nullptr) {
    add_observer(g_thread_sanitizer, Hears::every_call);
  } else if (valgrind::detects_races()) {
#ifndef MW_STATIC_LIBRARY  // There it would hide the races on the program's own variables.
    valgrind::ignore_races_in(__ehdr_start, reinterpret_cast<uintptr_t>(_end) -
                                                reinterpret_cast<uintptr_t>(__ehdr_start));
#endif
    add_observer(g_valgrind, Hears::every_call);
  }
}

}  // namespace mw
