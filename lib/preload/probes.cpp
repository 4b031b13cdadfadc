#include "lib/preload/probes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "lib/condition/condition.hpp"
#include "lib/preload/mutex.hpp"

namespace mw::glibc {
namespace {

template <class Object>
bool same_bytes(const Object& one, const Object& other) {
  return std::ranges::equal(one.__size, other.__size);
}

pid_t owner_written_by_glibc() {
  pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  pthread_mutex_lock(&mutex);
  return mutex.__data.__owner;
}

// A small id can equal some other field of the thread's descriptor. The right one is the field that
// glibc copies into a mutex whatever it holds.
std::optional<ptrdiff_t> find_tid_offset() {
  constexpr size_t kSearched = 1024 / sizeof(pid_t);  // No descriptor has been that small.
  const pid_t tid = owner_written_by_glibc();
  auto* fields = reinterpret_cast<volatile pid_t*>(pthread_self());
  for (size_t i = 0; tid > 0 && fields != nullptr && i < kSearched; ++i) {
    if (fields[i] == tid) {
      fields[i] = tid + 1;
      const bool copied = owner_written_by_glibc() == tid + 1;
      fields[i] = tid;
      if (copied) {
        return reinterpret_cast<intptr_t>(&fields[i]) -
               reinterpret_cast<intptr_t>(__builtin_thread_pointer());
      }
    }
  }
  return std::nullopt;
}

// The idle mark in `__count` has to be ignored or overwritten, and nothing else may be touched.
bool mutex_is_as_expected(int type) {
  pthread_mutexattr_t attributes{};
  pthread_mutex_t mutex;
  if (pthread_mutexattr_settype(&attributes, type) != 0 ||
      pthread_mutex_init(&mutex, &attributes) != 0 || !is_plain(&mutex) ||
      (mutex.__data.__kind & ~kElisionBits) != type) {
    return false;
  }
  pthread_mutex_t free{};
  free.__data.__kind = mutex.__data.__kind;
  pthread_mutex_t held = free;
  held.__data.__lock = MutexWord::kHeld;
  held.__data.__count = 1;
  held.__data.__owner = thread_id();
  held.__data.__nusers = 1;
  if (!same_bytes(mutex, free)) {
    return false;
  }
  mutex.__data.__count = type == PTHREAD_MUTEX_RECURSIVE ? 2 : 1;
  free.__data.__count = type == PTHREAD_MUTEX_RECURSIVE ? 0 : 1;
  return pthread_mutex_lock(&mutex) == 0 && same_bytes(mutex, held) &&
         pthread_mutex_unlock(&mutex) == 0 && same_bytes(mutex, free);
}

// A deadline before the epoch spares most versions the futex call, which a filter may forbid.
bool sleepers_are_marked() {
  return std::ranges::any_of(std::array{timespec{-1, 0}, timespec{}}, [](timespec long_ago) {
    pthread_mutex_t mutex{};
    mutex.__data.__lock = MutexWord::kHeld;
    return pthread_mutex_timedlock(&mutex, &long_ago) == ETIMEDOUT &&
           mutex.__data.__lock == MutexWord::kContended;
  });
}

bool shared_mutexes_differ() {
  pthread_mutexattr_t attributes{};
  pthread_mutex_t mutex;
  return pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0 &&
         pthread_mutex_init(&mutex, &attributes) == 0 && !is_plain(&mutex);
}

// The one bit that an attribute sets, if it lies clear of our own part of the object.
template <class Set>
std::optional<ConditionFlag> find_flag(Set& set, int value) {
  pthread_condattr_t attributes{};
  pthread_cond_t cond;
  if (set(&attributes, value) != 0 || pthread_cond_init(&cond, &attributes) != 0) {
    return std::nullopt;
  }
  const auto bytes = std::bit_cast<std::array<uint8_t, sizeof cond>>(cond);
  const auto* byte = std::ranges::max_element(bytes);
  const auto index = static_cast<uint8_t>(byte - bytes.begin());
  const bool alone = std::ranges::count(bytes, 0) == sizeof cond - 1 && std::has_single_bit(*byte);
  return alone && index >= sizeof(Condition) ? std::optional(ConditionFlag{index, *byte})
                                             : std::nullopt;
}

bool rwlock_is_as_expected() {
  pthread_rwlockattr_t attributes{};
  pthread_rwlock_t lock;
  pthread_rwlock_t expected = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  return pthread_rwlockattr_setkind_np(&attributes, expected.__data.__flags) == 0 &&
         pthread_rwlock_init(&lock, &attributes) == 0 && same_bytes(lock, expected) &&
         pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0 &&
         pthread_rwlock_init(&lock, &attributes) == 0 && lock.__data.__shared != 0;
}

}  // namespace

const char* probe_locks(Facts& facts) {
  const auto tid_offset = find_tid_offset();
  if (!tid_offset) {
    return "its mutexes name no owner, as when an old program runs without libpthread";
  }
  facts.tid_offset = *tid_offset;
  constexpr int kTypes[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK,
                            PTHREAD_MUTEX_ADAPTIVE_NP};
  if (!std::ranges::all_of(kTypes, mutex_is_as_expected) || !sleepers_are_marked() ||
      !shared_mutexes_differ()) {
    return "its mutexes work in an unknown way";
  }
  const auto process_shared = find_flag(pthread_condattr_setpshared, PTHREAD_PROCESS_SHARED);
  const auto monotonic = find_flag(pthread_condattr_setclock, CLOCK_MONOTONIC);
  if (!process_shared || !monotonic) {
    return "its condition variables have an unknown layout";
  }
  facts.process_shared = *process_shared;
  facts.monotonic = *monotonic;
  return rwlock_is_as_expected() ? nullptr : "its read-write locks have an unknown layout";
}

}  // namespace mw::glibc
