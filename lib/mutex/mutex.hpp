// The preloaded mutex. At every moment it is a valid glibc mutex: `lock` has glibc's meaning, and
// `owner`, `users` and a held mutex's `count` read as they would there. So ownership and depth need
// no lock record, and glibc's own code may lock a mutex that has no bias.
//
//   word (lock, count)   bias      state
//   free, 0              streak    unlocked
//   held, depth          streak    thin
//   contended, depth     streak    inflated: threads may be asleep on `lock`
//   free, reservation    streak    released for a waiter that has been overtaken
//   free, idle mark      token     biased and idle
//   held, depth          token     biased and held
//
//   from       to          by
//   free       held        a CAS; or, from the idle mark, a plain store by the token's thread
//   free       contended   a CAS by a thread that answers for sleepers
//   held       contended   a CAS by a thread that is about to sleep, or by an owner that has left
//                          others in the queue
//   contended  held        a CAS by a thread that gives up, and finds a token
//   held       free        a CAS; or, to the idle mark, a plain store by the token's thread; or a
//                          plain store by its owner, as bias/plain_release.hpp allows
//   contended  free        an exchange, and then a wake-up
//
// glibc ignores or overwrites the count of a free mutex. A mark there makes the thin CAS fail, and
// so sends its caller to a path that looks at the token first. Three rules keep the plain stores of
// a bias safe:
//
//   1. They happen in a window that their thread announces, and only if its token is still good.
//      It releases only its own hold in that way.
//   2. Anyone else loads the word, then ends any bias, and only then takes the word that it loaded.
//      Each grant has a mark of its own, so a CAS that comes late fails.
//   3. A thread sets `contended`, and sleeps only if it sees no token after that. From then on it
//      answers for the sleepers: it sets `contended` again, or wakes one of them. It never leaves
//      `contended` under a token, where a plain store would wipe it out.
#pragma once

#include <pthread.h>

#include <bit>
#include <cerrno>
#include <cstddef>

#include "lib/base/address.hpp"
#include "lib/base/private_export.hpp"
#include "lib/bias/bias.hpp"
#include "lib/bias/plain_release.hpp"

namespace mw {

struct WakeAdvice;

// glibc's `__lock` and `__count`, as one value.
struct MutexWord {
  static constexpr uint32_t kFree = 0;
  static constexpr uint32_t kHeld = 1;
  static constexpr uint32_t kContended = 2;
  static constexpr int kTimeShift = 13;

  uint32_t lock;
  uint32_t count;

  [[nodiscard]] constexpr uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }

  // A reservation is the time at which it was made, in units of 8 us. It is odd,
  // and idle marks are even.
  static constexpr MutexWord reserved_at(Nanos now) {
    return {kFree, static_cast<uint32_t>(now >> kTimeShift) | 1};
  }
  [[nodiscard]] constexpr bool is_reserved() const { return lock == kFree && count % 2 != 0; }
  [[nodiscard]] constexpr Nanos reserved_for(Nanos now) const {
    return Nanos{reserved_at(now).count - count} << kTimeShift;
  }

  constexpr bool operator==(const MutexWord&) const = default;
};

// The table at the top of this file. Spare unlocks can also release a mutex that is free.
constexpr bool is_legal_move(MutexWord from, MutexWord to) {
  if (to.lock == MutexWord::kFree) {
    return true;
  }
  return to.lock <= MutexWord::kContended && to.lock != from.lock &&
         (from.lock == MutexWord::kFree ? to.count <= 1 : to.count == from.count);
}

// Lies over a pthread_mutex_t that is private, not robust, has no priority protocol and is aligned
// to eight bytes. The calls return 0 or an errno value.
class [[gnu::may_alias]] Mutex {
 public:
  static constexpr int kType = 3;  // The part of glibc's `__kind` that is POSIX's type.

  // What the inlined paths are told, so that a caller which knows it pays nothing to find out.
  struct Caller {
    ThreadRecord* self;  // Null if it has no record yet.
    const pid_t* tid;    // Where glibc keeps its id, which a fork can change even during a wait.
    int type;            // The mutex's.
  };

  // With no deadline it only tries.
  [[gnu::always_inline]] inline int lock(Caller caller, const Deadline* deadline);
  [[gnu::always_inline]] inline int unlock(Caller caller);

  // Gives back the ObjectMonitor that deflate=off has kept.
  void retire() const MW_PRIVATE_EXPORT("mutex_retire");

  // For the owner, before glibc's code gets the mutex: glibc never revokes. There is no bias after.
  void share_with_glibc() MW_PRIVATE_EXPORT("mutex_share");

  [[nodiscard]] MutexWord load() const { return std::bit_cast<MutexWord>(shared(word_).load()); }
  [[nodiscard]] pid_t owner() const { return shared(owner_).load(kRelaxed); }
  [[nodiscard]] bool has_token() const { return is_token(shared(bias_).load()); }
  [[nodiscard]] uint64_t streak() const { return load_hint(bias_); }  // Or a token.

 private:
  friend class Contender;

  static constexpr bool is_token(uint64_t bias) { return (bias & 1) != 0; }

  // What stands for the streak while a contender knocks, and afterwards. See queue/runs.hpp.
  static constexpr uint64_t kKnock = 2;
  static constexpr uint64_t kNoStreak = 4;

  // Only chooses the path to try. Neither must be laid out as if it were rare. A knock takes the
  // biased one, which then fails.
  [[nodiscard]] bool seems_biased() const {
    return __builtin_expect_with_probability((load_hint(bias_) & (1 | kKnock)) != 0, true, 0.45);
  }

  // The word of a mutex that is held once, with nobody asleep.
  static constexpr MutexWord held(int type) {
    return {MutexWord::kHeld, type == PTHREAD_MUTEX_RECURSIVE ? 1U : 0U};
  }
  [[nodiscard]] MutexWord held() const { return held(kind_ & kType); }
  [[nodiscard]] MutexWord idle() const {
    return {MutexWord::kFree, shared(idle_mark_).load(kRelaxed)};
  }

  [[nodiscard]] const uint32_t* futex_word() const {
    return reinterpret_cast<const uint32_t*>(&word_);
  }
  [[nodiscard]] std::atomic_ref<uint32_t> depth() const { return shared(futex_word()[1]); }

  [[nodiscard]] bool change(MutexWord from, MutexWord to) {
    check_move(from, to);
    return mw_internal_cas(&word_, from.bits(), to.bits());
  }

  // Under the lock, which orders these. Other threads only compare `owner` with their own id.
  void set_owner(pid_t tid, int more_users) {
    shared(owner_).store(tid, kRelaxed);
    shared(users_).store(shared(users_).load(kRelaxed) + more_users, kRelaxed);
  }

  // The address is part of the token, so a copy of a biased mutex has no bias.
  [[nodiscard]] uint64_t token_for(const ThreadRecord& self) const {
    return shared(self.token).load(kRelaxed) ^ untagged(this);
  }

  template <class Move>
  [[gnu::always_inline]] inline bool in_window(ThreadRecord* self, Move move);
  [[gnu::always_inline]] inline int release_thin(MutexWord held);

  // In contender.cpp and release.cpp.
  int acquire(const Deadline* deadline, const pid_t* tid) MW_PRIVATE_EXPORT("mutex_acquire");
  int release() MW_PRIVATE_EXPORT("mutex_release");
  int wake_any() const MW_PRIVATE_EXPORT("mutex_wake_any");
  void release_to_sleepers();
  [[nodiscard]] WakeAdvice advice();
  void wake(WakeAdvice advice) const;

  // In bias.cpp.
  bool release_with_bias(ThreadRecord& self);
  bool completes_streak(ThreadRecord& self, Token token);
  bool end_bias(const ThreadRecord& self, BiasVeto& veto);

  // Where an access to one of these is relaxed, the lock orders it, or else the handshake does: see
  // in_window(). glibc's static initialisers have fixed the first five for good.
  uint64_t word_;
  pid_t owner_;
  uint32_t users_;  // The owner, and the condition waits that will want the mutex back.
  int kind_;
  [[maybe_unused]] int glibc_spins_;

  // The links of a robust mutex, which no other has a use for.
  uint64_t bias_;       // A token, or else the streak towards one.
  uint32_t idle_mark_;  // Of the latest grant.
  bool shared_with_glibc_;

  // Hints, as in a mark word, updated without a lock: any value is harmless.
  uint8_t penalty_;
  uint8_t spin_debt_;
  uint8_t verdict_;  // A copy from its NodeTurn, while it is inflated.
};

static_assert(sizeof(Mutex) <= sizeof(pthread_mutex_t) &&
              offsetof(pthread_mutex_t, __data.__count) == 4 &&
              offsetof(pthread_mutex_t, __data.__owner) == 8 &&
              offsetof(pthread_mutex_t, __data.__nusers) == 12 &&
              offsetof(pthread_mutex_t, __data.__kind) == 16 &&
              offsetof(pthread_mutex_t, __data.__list) == 24);

// Announces the window, and only then loads the token. Nothing but the compiler is kept in order
// here: a revoker changes the token and then runs the safepoint handshake, so either it sees the
// window or this load sees its change. A signal handler finds its thread's window open, and has to
// do without a bias.
//
// The first store has nothing of its own to release. A revoker that reads it still acquires the
// window before, since it follows that one's release at the same address.
template <class Move>
bool Mutex::in_window(ThreadRecord* self, Move move) {
  if (self == nullptr || shared(self->window).load(kRelaxed) != 0) [[unlikely]] {
    return false;
  }
  shared(self->window).store(untagged(this), kRelaxed);
  MW_INTERNAL_COMPILER_BARRIER();
  const bool moved = MW_INTERNAL_LIKELY(shared(bias_).load(kRelaxed) == token_for(*self)) && move();
  shared(self->window).store(0, kRelease);  // Pairs with the load in end_bias().
  return moved;
}

int Mutex::release_thin(MutexWord held) {
  const ReleasePeriod period(this);
  if (!period.is_on()) {
    return change(held, {}) ? 0 : release();
  }
  if (shared(word_).load() != held.bits()) [[unlikely]] {
    return release();
  }
  shared(word_).store(MutexWord{}.bits(), kRelease);  // Pairs with the next owner's CAS.
  return MW_INTERNAL_LIKELY(!period.has_changed()) ? 0 : wake_any();
}

int Mutex::lock(Caller caller, const Deadline* deadline) {
  if (caller.type == PTHREAD_MUTEX_RECURSIVE && owner() == *caller.tid) {
    const uint32_t deeper = depth().load(kRelaxed) + 1;
    return deeper != 0 ? (depth().store(deeper, kRelaxed), 0) : EAGAIN;
  }
  if (caller.type == PTHREAD_MUTEX_ERRORCHECK && owner() == *caller.tid) {
    return deadline != nullptr ? EDEADLK : EBUSY;
  }
  const auto take_idle = [&]() __attribute__((always_inline)) {
    if (shared(word_).load(kRelaxed) != idle().bits()) [[unlikely]] {
      return false;
    }
    shared(word_).store(held(caller.type).bits(), kRelaxed);
    return true;
  };
  // The thin CAS is one of constants: to load the word so soon after the last exit would stall.
  if (seems_biased() ? in_window(caller.self, take_idle) : change({}, held(caller.type)))
      [[likely]] {
    set_owner(*caller.tid, 1);
    return 0;
  }
  return acquire(deadline, caller.tid);
}

// As on glibc, any thread may unlock a mutex of a type that does not check.
int Mutex::unlock(Caller caller) {
  const bool checks =
      caller.type == PTHREAD_MUTEX_RECURSIVE || caller.type == PTHREAD_MUTEX_ERRORCHECK;
  if (owner() != *caller.tid) [[unlikely]] {
    return checks ? EPERM : (set_owner(0, -1), release());
  }
  if (caller.type == PTHREAD_MUTEX_RECURSIVE) {
    if (const uint32_t entries = depth().load(kRelaxed); entries > 1) {
      depth().store(entries - 1, kRelaxed);
      return 0;
    }
  }
  set_owner(0, -1);
  const auto make_idle = [&]() __attribute__((always_inline)) {
    shared(word_).store(idle().bits(), kRelease);  // Pairs with load(), for the sake of rule 2.
    return true;
  };
  ThreadRecord* self = caller.self;
  if (seems_biased()) {
    return MW_INTERNAL_LIKELY(in_window(self, make_idle)) ? 0 : release();
  }
  return MW_INTERNAL_LIKELY(self != nullptr && self->skips_sample())
             ? release_thin(held(caller.type))
             : release();
}

}  // namespace mw
