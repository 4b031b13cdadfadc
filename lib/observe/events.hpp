// Where the protocols say what happens. observer.hpp tells what each event means.
#pragma once

#include "lib/observe/observer.hpp"

namespace mw::events {

// Lists that only grow, and that null ends.
inline constexpr size_t kMostObservers = 7;
using Observers = Observer * [kMostObservers + 1];
extern Observers g_observers;
extern Observers g_call_observers MW_PRIVATE_EXPORT("call_observers");  // They hear every call too.

template <class... Parameters, class... Arguments>
[[gnu::always_inline]] inline void tell_each(Observer* const* next,
                                             void (Observer::*handler)(Parameters...),
                                             Arguments&&... arguments) {
  for (; Observer* observer = shared(*next).load(kAcquire); ++next) {  // Pairs with add_observer().
    (observer->*handler)(arguments...);
  }
}

template <class Handler, class... Arguments>
void tell(Handler handler, Arguments&&... arguments) {
  tell_each(g_observers, handler, arguments...);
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
inline bool hears_every_call() { return shared(g_call_observers[0]).load(kRelaxed) != nullptr; }

template <class Handler, class... Arguments>
[[gnu::always_inline]] inline void tell_of_call(Handler handler, Arguments&&... arguments) {
  tell_each(g_call_observers, handler, arguments...);
}

// `call` returns 0 or an errno value, and so does this.
template <class Call>
int observe_wait(const ConditionWait& wait, Call call) {
  tell_of_call(&Observer::before_wait, wait);
  const int result = call();
  tell_of_call(&Observer::after_wait, wait, result);
  return result;
}

}  // namespace mw::events
