// Where the slow paths say what happens. `object` is always the address that the program knows.
#pragma once

#include "futex/safepoint.hpp"
#include "lib/counters.hpp"

namespace mw {

struct ThreadRecord;

enum class BlockKind : uint8_t {
  none,
  enter_mutex,
  enter_monitor,
  read_lock,
  write_lock,
  condition_wait,
  monitor_wait,
};

// What a thread is blocked on, for a reader outside the process.
struct Blocker {
  const void* object;
  BlockKind kind;
};

namespace events {

// Spans a contended acquisition, spinning included, or a wait for a signal or a notify.
class Blocked {
 public:
  Blocked(ThreadRecord& self, const void* object, BlockKind kind);
  ~Blocked() { finish(); }
  Blocked(const Blocked&) = delete;
  Blocked& operator=(const Blocked&) = delete;

  // For a cancelled wait, which runs no destructors.
  void finish();

 private:
  ThreadRecord& self_;
  Blocker outer_;  // A signal handler can block while its thread is blocked.
};

inline void bias(const void* /*object*/) { count(Counter::biases); }
inline void revoke(const void* /*object*/, Handshake how) {
  count(how == Handshake::by_signal ? Counter::signal_revocations : Counter::fence_revocations);
}
inline void inflate(const void* /*object*/) { count(Counter::inflations); }
inline void deflate(const void* /*object*/) { count(Counter::deflations); }
inline void park(const void* /*object*/) { count(Counter::parks); }
inline void unpark(const void* /*object*/) {}
inline void hand_off(const void* /*object*/) { count(Counter::handoffs); }

// The caller has just released a lock for which threads were parked. Its memory may be gone.
inline void contended_release(const void* /*object*/) {}

}  // namespace events
}  // namespace mw
