#include "lib/observe/glibc_waits.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>

#include "futex/cleanup.hpp"
#include "lib/observe/events.hpp"

namespace mw::events {
namespace {

// The futex calls that a reported wait makes are part of it.
constinit thread_local bool t_in_reported_wait = false;

}  // namespace

void begin_wait_in_glibc(Blocking& blocking) {
  tell(&Observer::before_blocking, blocking);
  park(blocking.on.object);
}

void end_wait_in_glibc(const Blocking& blocking) { tell(&Observer::after_blocking, blocking); }

int wait_in_glibc(Blocker on, int (*call)(const void*), const void* argument) {
  struct Wait {
    Blocking blocking;
    bool is_nested;
  };
  const auto finish = [](void* wait) {
    t_in_reported_wait = static_cast<Wait*>(wait)->is_nested;
    end_wait_in_glibc(static_cast<Wait*>(wait)->blocking);
  };
  Wait wait{{.on = on, .acquired = false, .outer_wait = {}}, t_in_reported_wait};
  begin_wait_in_glibc(wait.blocking);
  const int error = with_cleanup(finish, &wait, [=] {
    t_in_reported_wait = true;
    return call(argument);
  });
  wait.blocking.acquired = error == 0 || error == EOWNERDEAD;
  finish(&wait);
  return error;
}

bool is_awaited(const void* object) {
  return profile::is_recording() && profile::has_waiters(object);
}

int release_in_glibc(Subject lock, int (*call)(const void*), const void* argument) {
  const Releasing releasing(lock.object, lock.type);
  return call(argument);
}

void released_to_others(Subject lock) {
  if (profile::is_recording()) {
    profile::after_release(lock.object, lock.type, profile::kUnknownBlame);
  }
}

long call_futex(const FutexCall& call) {
  constexpr int kLockPi2 = 13;  // Older headers lack it.
  const auto make = [](const void* argument) {
    const auto& [function, word, operation, value, rest] = *static_cast<const FutexCall*>(argument);
    return static_cast<int>(function(SYS_futex, word, operation, value, rest[0], rest[1], rest[2]));
  };
  const auto* word = reinterpret_cast<const void*>(call.word);
  const auto wait = [&](BlockKind kind) {
    return t_in_reported_wait ? make(&call) : wait_in_glibc({word, kind}, make, &call);
  };
  switch (static_cast<int>(call.operation) & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
      return wait(profile::is_contended_state(call.value) ? BlockKind::futex_lock
                                                          : BlockKind::futex_wait);
    case FUTEX_LOCK_PI:
    case kLockPi2:
      return wait(BlockKind::futex_lock);
    case FUTEX_TRYLOCK_PI:
      return make(&call);
    default:
      break;
  }
  if (is_awaited(word)) {
    return release_in_glibc({word, LockType::futex}, make, &call);
  }
  const int woken = make(&call);
  if (woken > 0 && (call.operation & FUTEX_PRIVATE_FLAG) == 0) {
    released_to_others({word, LockType::futex});
  }
  return woken;
}

}  // namespace mw::events
