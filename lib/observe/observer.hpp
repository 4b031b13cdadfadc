// The one interface by which anything learns what the locks do. The protocols report through
// events.hpp, and know no observer.
//
// A handler runs inside a lock call, and perhaps inside a signal handler. So it must not lock,
// allocate or change errno, and must not touch the lock, which may be gone. Only the bytes that an
// Access offers are its to use.
#pragma once

#include "futex/safepoint.hpp"
#include "lib/base/private_export.hpp"
#include "lib/observe/call_site.hpp"
#include "lib/observe/lock_traits.hpp"
#include "lib/observe/profile/recorder.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {

using profile::LockType;

constexpr LockType type_of(BlockKind kind) {
  using enum LockType;
  constexpr LockType kByKind[] = {mutex,    mutex,     monitor, rwlock,    rwlock, condition,
                                  monitor,  semaphore, barrier, spin,      once,   stream,
                                  critical, abseil,    futex,   futex_lock};
  static_assert(std::size(kByKind) == static_cast<size_t>(BlockKind::futex_lock) + 1);
  return kByKind[static_cast<size_t>(kind)];
}

// A lock or a condition, by the address that the program knows.
struct Subject {
  const void* object;
  LockType type;
};

// A contended acquisition, spinning included, or a wait for a signal or a notify.
struct Blocking {
  Blocker on;
  bool acquired = true;          // False if it gave up.
  profile::OpenWait outer_wait;  // The recorder's.
};

// The release of a lock for which threads may be parked.
struct ContendedRelease {
  Subject lock;
  Nanos blame = 0;  // The recorder's.
};

// A call that takes or releases a lock.
struct Access {
  Subject lock;
  bool may_give_up = false;  // It is a try, or has a deadline.
  bool shared = false;       // It is for reading.
  uint32_t entries = 1;      // Of a monitor: how often the caller holds it, at the deeper end.
  LockTraits traits = kNoTraits;
  uint32_t* spare = nullptr;  // Bytes of the lock that only zeroing changes. A monitor has none.
  CallSite site{};
};

// A call that gives a lock up, and takes it back before it returns.
struct ConditionWait {
  const void* condition;  // A monitor is its own. A yield has none.
  Access lock;            // Only the wait for the signal may give up.
};

class Observer {
 public:
  // What the slow paths do. Every observer hears of these.
  virtual void on_bias(const void* /*object*/) {}
  virtual void on_revoke(Subject /*lock*/, Handshake /*how*/) {}
  virtual void on_inflate(const void* /*object*/) {}
  virtual void on_deflate(const void* /*object*/) {}
  virtual void on_park(const void* /*object*/) {}
  virtual void on_unpark(const void* /*object*/) {}
  virtual void on_hand_off(const void* /*object*/) {}
  virtual void before_blocking(Blocking& /*blocking*/) {}
  virtual void after_blocking(const Blocking& /*blocking*/) {}
  virtual void before_contended_release(ContendedRelease& /*release*/) {}
  virtual void after_contended_release(const ContendedRelease& /*release*/) {}

  // Every call. These come only to an observer that has asked, as that turns the fast paths off.
  virtual void before_acquire(const Access& /*access*/) {}
  virtual void after_acquire(const Access& /*access*/, bool /*acquired*/) {}
  virtual void before_release(const Access& /*access*/) {}
  virtual void on_refused_release(const Access& /*access*/) {}  // Of a monitor that is not held.
  virtual void on_init(Subject /*object*/) {}
  virtual void on_destroy(const Access& /*access*/) {}
  virtual void on_destroy_held(const Access& /*access*/, bool /*succeeds*/) {}

  // The same. The mutex of a wait is not reported apart from it.
  virtual void before_wait(const ConditionWait& /*wait*/) {}
  virtual void after_wait(const ConditionWait& /*wait*/, int /*result*/) {}
  virtual void before_signal(const void* /*condition*/, const CallSite& /*site*/) {}

  // The same: a wait gives a monitor up at any depth, and takes it back.
  virtual void before_suspend(const Access& /*access*/) {}
  virtual void after_resume(const Access& /*access*/) {}

  // The same: an interrupt is sent to a thread, and that thread takes it.
  virtual void before_interrupt(const ThreadRecord& /*thread*/) {}
  virtual void after_interrupt(const ThreadRecord& /*thread*/) {}

  // The same: a collector publishes the new address of a monitor, and a thread reads it.
  virtual void before_forwarding(const void* /*copy*/) {}
  virtual void after_following(const void* /*copy*/) {}

 protected:
  ~Observer() = default;
};

enum class Hears : uint8_t { slow_paths, every_call };

// For start-up: a thread that has locked before goes on using the fast paths. The observer must
// last as long as the process. False if there is no room for another.
bool add_observer(Observer& observer, Hears what) MW_PRIVATE_EXPORT("add_observer");

}  // namespace mw
