#include "lib/observe/sanitizer.hpp"

#include "arch/valgrind.hpp"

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

namespace mw::sanitizer {
namespace {

using valgrind::Request;

// The flags of <sanitizer/tsan_interface.h>, which g++ does not always install.
constexpr unsigned kReentrant = 1U << 1;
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

IsReentered g_is_reentered = nullptr;

bool is_tsan() { return g_detector == Detector::thread_sanitizer; }

unsigned entry_flags(bool may_give_up) { return kReentrant | (may_give_up ? kTry : 0); }

// To Valgrind's tools a monitor is a lock that is held for writing, from the first entry to the
// last exit. They remember a lock until it is destroyed, so it gets an address that no pthread lock
// has.
void tell_valgrind(Request request, const void* monitor) {
  constexpr uintptr_t kForWriting = 1;
  valgrind::send(request, static_cast<const char*>(monitor) + 1, kForWriting);
}

}  // namespace

constinit Detector g_detector = Detector::none;

void start(IsReentered is_reentered) {
  g_is_reentered = is_reentered;
  if (!kIsInstrumented && __tsan_mutex_pre_lock != nullptr) {
    g_detector = Detector::thread_sanitizer;
  } else if (valgrind::detects_races()) {
    g_detector = valgrind::send(Request::drd_thread_id) ? Detector::drd : Detector::helgrind;
    valgrind::ignore_races_in(__ehdr_start, reinterpret_cast<uintptr_t>(_end) -
                                                reinterpret_cast<uintptr_t>(__ehdr_start));
  }
}

void before_entry(void* monitor, bool may_give_up) {
  if (is_tsan()) {
    __tsan_mutex_pre_lock(monitor, entry_flags(may_give_up));
  } else {
    valgrind::ignore_races_in(monitor, sizeof(uint64_t));
  }
}

void after_entry(void* monitor, bool may_give_up, bool entered) {
  if (is_tsan()) {
    const unsigned failure = entered ? 0 : kTry | kTryFailed;
    __tsan_mutex_post_lock(monitor, entry_flags(may_give_up) | failure, 1);
  } else if (entered && !g_is_reentered(monitor)) {
    tell_valgrind(Request::lock_acquired, monitor);
  }
}

void exiting(void* monitor) {
  if (is_tsan()) {
    __tsan_mutex_pre_unlock(monitor, 0);
    __tsan_mutex_post_unlock(monitor, 0);
  } else if (!g_is_reentered(monitor)) {
    tell_valgrind(Request::lock_released, monitor);
  }
}

int released(void* monitor) {
  int depth = 0;
  if (is_tsan()) {
    depth = __tsan_mutex_pre_unlock(monitor, kUnlockAllDepths);
    __tsan_mutex_post_unlock(monitor, 0);
  } else if (is_present()) {
    tell_valgrind(Request::lock_released, monitor);
  }
  return depth;
}

// As a try: with an outer monitor still held, taking this one back is no new lock order.
void retaken(void* monitor, int depth) {
  if (is_tsan()) {
    __tsan_mutex_pre_lock(monitor, kReentrant | kTry);
    __tsan_mutex_post_lock(monitor, kReentrant | kTry | kLockAtDepth, depth);
  } else if (is_present()) {
    tell_valgrind(Request::lock_acquired, monitor);
  }
}

// Helgrind has to forget the lock's place in the order, and refuses one that it has never seen. DRD
// keeps no order.
void destroyed(void* monitor) {
  if (is_tsan()) {
    __tsan_mutex_destroy(monitor, 0);
  } else if (g_detector == Detector::helgrind) {
    tell_valgrind(Request::lock_created, monitor);
    tell_valgrind(Request::lock_destroyed, monitor);
  }
}

void release(void* address) {
  if (is_present()) {
    is_tsan() ? __tsan_release(address) : tell_valgrind(Request::happens_before, address);
  }
}

void acquire(void* address) {
  if (is_present()) {
    is_tsan() ? __tsan_acquire(address) : tell_valgrind(Request::happens_after, address);
  }
}

}  // namespace mw::sanitizer
