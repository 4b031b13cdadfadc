// Where the protocols say what happens. observer.hpp tells what each event means.
#pragma once

#include "lib/observe/observer.hpp"

namespace mw::events {

// A list that only grows, and that null ends.
inline constexpr size_t kMostObservers = 7;
extern Observer* g_observers[kMostObservers + 1];

template <class... Parameters, class... Arguments>
void tell(void (Observer::*handler)(Parameters...), Arguments&&... arguments) {
  // Pairs with add_observer().
  for (Observer* const* next = g_observers; Observer* observer = shared(*next).load(kAcquire);
       ++next) {
    (observer->*handler)(arguments...);
  }
}

inline void bias(const void* object) { tell(&Observer::on_bias, object); }
inline void revoke(Subject lock, Handshake how) { tell(&Observer::on_revoke, lock, how); }
inline void inflate(const void* object) { tell(&Observer::on_inflate, object); }
inline void deflate(const void* object) { tell(&Observer::on_deflate, object); }
inline void park(const void* object) { tell(&Observer::on_park, object); }
inline void unpark(const void* object) { tell(&Observer::on_unpark, object); }
inline void hand_off(const void* object) { tell(&Observer::on_hand_off, object); }

// Spans a Blocking, and keeps it in the thread's record for a reader outside the process.
class Blocked {
 public:
  Blocked(ThreadRecord& self, const void* object, BlockKind kind)
      : self_(self), blocking_{.on = {object, kind}, .outer_wait = {}} {
    outer_ = self.swap_blocker(blocking_.on);
    tell(&Observer::before_blocking, blocking_);
  }
  ~Blocked() { finish(); }
  Blocked(const Blocked&) = delete;
  Blocked& operator=(const Blocked&) = delete;

  // For an acquisition that may have failed. Returns its argument.
  bool ends_with(bool acquired) { return blocking_.acquired = acquired; }

  // For a cancelled wait, which runs no destructors.
  void finish() {
    self_.swap_blocker(outer_);
    tell(&Observer::after_blocking, blocking_);
  }

 private:
  ThreadRecord& self_;
  Blocker outer_;  // A signal handler can block while its thread is blocked.
  Blocking blocking_;
};

// Spans a ContendedRelease. It does nothing for a null lock.
class Releasing {
 public:
  Releasing(const void* object, LockType type) : release_{.lock = {object, type}} {
    if (object != nullptr) {
      tell(&Observer::before_contended_release, release_);
    }
  }
  ~Releasing() {
    if (release_.lock.object != nullptr) {
      tell(&Observer::after_contended_release, release_);
    }
  }
  Releasing(const Releasing&) = delete;
  Releasing& operator=(const Releasing&) = delete;

 private:
  ContendedRelease release_;
};

// The rest are for the exported calls, which every call reaches once an observer has asked for all.
inline bool hears_every_call() { return !may_inline(); }

// The same, and the events, for the interposer.
bool every_call_is_heard() MW_PRIVATE_EXPORT("every_call_is_heard");
void before_acquire(const Access& access) MW_PRIVATE_EXPORT("before_acquire");
void after_acquire(const Access& access, bool acquired) MW_PRIVATE_EXPORT("after_acquire");
void before_release(const Access& access) MW_PRIVATE_EXPORT("before_release");
void destroy(Subject lock) MW_PRIVATE_EXPORT("destroy");

}  // namespace mw::events
