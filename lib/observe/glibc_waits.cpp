#include "lib/observe/glibc_waits.hpp"

#include <cerrno>

#include "futex/cleanup.hpp"
#include "lib/observe/events.hpp"

namespace mw::events {

int wait_in_glibc(Blocker on, int (*call)(const void*), const void* argument) {
  const auto finish = [](void* blocking) {
    tell(&Observer::after_blocking, *static_cast<Blocking*>(blocking));
  };
  Blocking blocking{.on = on, .acquired = false, .outer_wait = {}};
  tell(&Observer::before_blocking, blocking);
  park(on.object);
  const int error = with_cleanup(finish, &blocking, [=] { return call(argument); });
  blocking.acquired = error == 0 || error == EOWNERDEAD;
  finish(&blocking);
  return error;
}

int release_in_glibc(Subject lock, int (*call)(const void*), const void* argument) {
  const Releasing releasing(lock.object, lock.type);
  return call(argument);
}

}  // namespace mw::events
