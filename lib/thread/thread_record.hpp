// What the runtime knows about a thread. A record is never unmapped: once its thread has gone,
// another thread takes it over.
#pragma once

#include <utility>

#include "futex/numa.hpp"
#include "futex/object_waiter.hpp"
#include "futex/safepoint.hpp"
#include "lib/base/private_export.hpp"
#include "lib/thread/lock_record.hpp"
#include "lib/thread/origin.hpp"
#include "lib/thread/rw_holds.hpp"
#include "lib/thread/token.hpp"

namespace mw {

// The numbers are public, as arguments of the probes.
enum class BlockKind : uint8_t {
  none,
  enter_mutex,
  enter_monitor,
  read_lock,
  write_lock,
  condition_wait,
  monitor_wait,

  // These are not ours to serve, and are seen only while waits are recorded.
  semaphore_wait,
  barrier_wait,
  spin_lock,
  once_wait,
  stream_lock,
  critical_section,
  abseil_lock,
  futex_wait,
  futex_lock,
};

// What a thread is blocked on, for a reader outside the process.
struct Blocker {
  const void* object;
  BlockKind kind;

  [[nodiscard]] bool is_idle() const {
    return kind == BlockKind::condition_wait || kind == BlockKind::monitor_wait;
  }
};

struct alignas(kCacheLine) ThreadRecord : mw_internal_thread {
  // Of `life`: these three flags, below the number of threads that have had this record.
  static constexpr uint64_t kInterrupted = 1;
  static constexpr uint64_t kChangingHands = 2;
  static constexpr uint64_t kStopped = 4;
  static constexpr int kSerialShift = 3;

  static constexpr int32_t kNeverSamples = INT32_MIN;

  static constexpr uintptr_t kNoDetour = 7;  // Only a misaligned lock leaves the fast paths.
  static constexpr uintptr_t kDetour = UINTPTR_MAX;

  uintptr_t window;       // The biased mutex that it is entering or leaving right now, or 0.
  int32_t until_sample;   // Releases of mutexes until the next one that counts towards a bias.
  int32_t until_metered;  // Acquisitions until the next one that a recording takes as a sample.
  uintptr_t detour;       // One of those two. A command outside the process sets it too.

  const void* counted_read;   // A hint: the read-write lock on which it last counted itself.
  const void* unbiased_read;  // Another: the last one that it found idle, with no bias.
  uint64_t sieve_bits;        // Of its id.
  ThreadId id;
  Epoch fenced;  // Biases of older epochs have had their handshake.
  uint32_t fork_generation;
  uint64_t life;
  Safepoint safepoint;

  alignas(kCacheLine) bool parked;  // A hint to spinners.
  bool awaits_signal;               // Another: it is in a wait, so its run is over.
  Node node;                        // Another: where it last had to wait for a lock.
  Nanos patience;                   // Another, set by others: see runs.hpp.

  // Their sum is the number of locks that it holds without a lock record.
  alignas(kCacheLine) uint32_t unrecorded_holds;
  uint32_t unrecorded_holds_by_others;

  // The inflated lock that it took last, and the word that it left there. If stale, a CAS fails.
  const uint64_t* last_inflated;
  uint64_t last_inflated_as;

  Handle interruptible;  // Its waiter in a monitor's wait. A stale one gets a harmless permit.
  bool in_predicate;     // See monitor/awaiters.hpp.
  uint32_t hashes_made;
  uint32_t failed_wait_spins;
  bool is_runner;  // A hint: see runs.hpp.
  bool lost_race;  // Another: its CAS to count itself as a reader has just failed.
  ObjectWaiter* spare_waiter;
  Blocker blocker;
  Origin origin;
  RwHolds rw_holds;

  [[nodiscard]] Token bias() const { return Token(shared(token).load()); }

  // Relaxed, as in fast_path.h: whoever makes the token final then runs the handshake.
  [[nodiscard]] bool may_use_bias() const {
    return !Token(shared(token).load(kRelaxed)).is_final();
  }

  // Counts the release of a mutex. False if it is one of the few that count towards a bias.
  bool skips_sample() { return until_sample == kNeverSamples || --until_sample > 0; }
  [[nodiscard]] bool owes_sample() const {
    return until_sample <= 0 && until_sample != kNeverSamples;
  }

  // Whether an acquisition may take the fast paths: see lib/observe/meter.hpp.
  [[gnu::always_inline]] bool skips_metering(const void* lock) {
    const auto address = reinterpret_cast<uintptr_t>(lock);
    return MW_INTERNAL_LIKELY((address & detour) == 0) ||
           (MW_INTERNAL_LIKELY((address & kNoDetour) == 0) &&
            MW_INTERNAL_LIKELY(--until_metered > 0));
  }
  [[nodiscard]] bool owes_metering() const { return until_metered <= 0; }

  LockRecord& home(const uint64_t* word) { return records[mw_internal_home_slot(word)]; }
  [[nodiscard]] const LockRecord& home(const uint64_t* word) const {
    return records[mw_internal_home_slot(word)];
  }

  // Spinners read the same cache line, so a store that changes nothing would cost two transfers.
  void note_node() {
    if (const Node here = current_node(); here != load_hint(node)) {
      store_hint(node, here);
    }
  }

  // Returns the old one. Nobody reads a stand-in's.
  Blocker swap_blocker(Blocker next) { return id != 0 ? std::exchange(blocker, next) : next; }

  // Called by `caller` when this thread gains or loses a lock that has no lock record.
  void count_unrecorded(const ThreadRecord& caller, int change) {
    if (&caller == this) {
      // Others rely on it only once this thread has gone, and the kernel orders that.
      shared(unrecorded_holds).store(shared(unrecorded_holds).load(kRelaxed) + change, kRelaxed);
    } else {
      shared(unrecorded_holds_by_others).fetch_add(change);
    }
  }

  // Its thread was left behind by fork().
  [[nodiscard]] bool has_vanished() const;

  // Vanished, or exited. It can take the kernel a moment to tell, and under a filter it takes until
  // the thread's stack has been unmapped or used again.
  [[nodiscard]] bool has_gone() const;
};

static_assert(sizeof(ThreadRecord) <= 4096);

using ThreadTable = ChunkTable<ThreadRecord, kLastThreadId>;
extern ThreadTable g_threads;

// The runtime's own copy of mw_internal_thread_v1. Null until the thread's first slow path.
extern constinit thread_local ThreadRecord* t_self;

// The same for a hot path. In the shared library, to name a thread-local variable costs a call.
inline ThreadRecord* attached_thread() {
  mw_internal_thread* self = mw_internal_self();
  return MW_INTERNAL_LIKELY(self) ? static_cast<ThreadRecord*>(self) : t_self;
}

[[gnu::noinline]] ThreadRecord& attach_thread();
[[gnu::noinline]] ThreadRecord& attach_or_stand_in();

// Keeps the thread pointer of threads that attach from now on null, so that no call is inlined.
void forbid_inlined_paths();
bool may_inline();

// For a monitor, whose word names its owner's record. Waits for memory if it has to.
inline ThreadRecord& current_thread() {
  ThreadRecord* self = attached_thread();
  return self != nullptr ? *self : attach_thread();
}

// For the pthread locks, which like glibc's need no memory. Threads that could get no record share
// one stand-in for good. Its token is final, so they keep nothing in it but hints.
extern constinit thread_local ThreadRecord* t_self_or_stand_in;
inline ThreadRecord& current_or_stand_in() {
  return t_self_or_stand_in != nullptr ? *t_self_or_stand_in : attach_or_stand_in();
}

// The same for the interposer's inlined paths, or null if they are forbidden.
ThreadRecord* record_for_inlined_paths() MW_PRIVATE_EXPORT("record_for_inlined_paths");

// The same for its paths that report each call.
ThreadRecord& record_for_observed_paths() MW_PRIVATE_EXPORT("record_for_observed_paths");

// Gives every thread a final token, those still to come too.
void make_tokens_final();

// The record of the thread that glibc knows by this id. Only a hint, and null if it is not known.
ThreadRecord* thread_with_tid(pid_t tid);

// Visits every record that has had a thread, and perhaps some that have not.
template <class Visit>
void for_each_thread(Visit visit) {
  for (ThreadId id = 1, last = g_threads.last_handle(); id <= last; ++id) {
    if (ThreadRecord* record = g_threads.find(id)) {
      visit(*record);
    }
  }
}

// For the option table, and the fork handler.
void announce_bias_after();
void adopt_forking_thread();

}  // namespace mw
