// A probe is one no-op instruction until a tracer attaches. markword-probes(7) lists them.
#include "lib/observe/events.hpp"

#include <sys/sdt.h>

#include "lib/thread/thread_record.hpp"

namespace mw::events {
namespace {

bool is_idle(BlockKind kind) {
  return kind == BlockKind::condition_wait || kind == BlockKind::monitor_wait;
}

LockType type_of(BlockKind kind) {
  switch (kind) {
    case BlockKind::enter_monitor:
    case BlockKind::monitor_wait:
      return LockType::monitor;
    case BlockKind::read_lock:
    case BlockKind::write_lock:
      return LockType::rwlock;
    case BlockKind::condition_wait:
      return LockType::condition;
    default:
      return LockType::mutex;
  }
}

}  // namespace

Blocked::Blocked(ThreadRecord& self, const void* object, BlockKind kind)
    : self_(self), outer_(self.blocker) {
  self.blocker = {object, kind};
  if (is_idle(kind)) {
    STAP_PROBE2(markword, wait, object, static_cast<int>(kind));
  } else {
    STAP_PROBE2(markword, contended_enter, object, static_cast<int>(kind));
  }
  if (profile::is_recording()) {
    outer_wait_ = profile::begin_wait(object, type_of(kind),
                                      is_idle(kind) ? profile::Role::idle : profile::Role::waiter);
  }
}

void Blocked::finish() {
  const auto [object, kind] = self_.blocker;
  self_.blocker = outer_;
  if (is_idle(kind)) {
    STAP_PROBE2(markword, wait_end, object, static_cast<int>(kind));
  } else if (acquired_) {
    STAP_PROBE2(markword, acquire, object, static_cast<int>(kind));
  } else {
    STAP_PROBE2(markword, timeout, object, static_cast<int>(kind));
  }
  if (profile::is_recording()) {
    profile::end_wait(outer_wait_);
  }
}

[[gnu::noinline]] void revoke(const void* object, LockType type, Handshake how) {
  const bool by_signal = how == Handshake::by_signal;
  count(by_signal ? Counter::signal_revocations : Counter::fence_revocations);
  STAP_PROBE2(markword, revoke, object, static_cast<int>(by_signal));
  if (profile::is_recording()) {
    profile::after_revocation(object, type);
  }
}

void inflate(const void* object) {
  count(Counter::inflations);
  STAP_PROBE1(markword, inflate, object);
}

void deflate(const void* object) {
  count(Counter::deflations);
  STAP_PROBE1(markword, deflate, object);
}

void park(const void* object) {
  count(Counter::parks);
  STAP_PROBE1(markword, park, object);
  if (profile::is_recording()) {
    profile::before_park();
  }
}

void unpark(const void* object) { STAP_PROBE1(markword, unpark, object); }

}  // namespace mw::events
