// Where the slow paths say what happens, to the counters, the USDT probes and the recorder.
// `object` is always the address that the program knows.
#pragma once

#include "futex/safepoint.hpp"
#include "lib/observe/counters.hpp"
#include "lib/observe/profile/recorder.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {

using profile::LockType;

namespace events {

// Spans a contended acquisition, spinning included, or a wait for a signal or a notify.
class Blocked {
 public:
  Blocked(ThreadRecord& self, const void* object, BlockKind kind);
  ~Blocked() { finish(); }
  Blocked(const Blocked&) = delete;
  Blocked& operator=(const Blocked&) = delete;

  // For an acquisition that may have failed. Returns its argument.
  bool ends_with(bool acquired) { return acquired_ = acquired; }

  // For a cancelled wait, which runs no destructors.
  void finish();

 private:
  ThreadRecord& self_;
  Blocker outer_;  // A signal handler can block while its thread is blocked.
  profile::OpenWait outer_wait_;
  bool acquired_ = true;
};

// Spans the release of a lock for which threads may be parked. It never touches the lock, and
// does nothing for a null one.
class Releasing {
 public:
  Releasing(const void* object, LockType type)
      : object_(object),
        type_(type),
        blame_(profile::is_recording() && object != nullptr ? profile::take_blame(object) : 0) {}
  ~Releasing() {
    if (blame_ != 0) {
      profile::after_release(object_, type_, blame_);
    }
  }
  Releasing(const Releasing&) = delete;
  Releasing& operator=(const Releasing&) = delete;

 private:
  const void* object_;
  LockType type_;
  Nanos blame_;
};

inline void bias(const void* /*object*/) { count(Counter::biases); }
inline void hand_off(const void* /*object*/) { count(Counter::handoffs); }

// Out of line, so that each probe has one site.
void revoke(const void* object, LockType type, Handshake how);
void inflate(const void* object);
void deflate(const void* object);
void park(const void* object);
void unpark(const void* object);

}  // namespace events
}  // namespace mw
