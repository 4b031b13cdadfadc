// markword's monitor, linked, with the fast paths inlined from the header.
#include <markword/markword.h>

#include "shapes.hpp"

namespace {

struct Monitor {
  [[gnu::always_inline]] void lock() { mw_enter(&handle); }
  [[gnu::always_inline]] void unlock() { mw_exit(&handle); }

  template <class Ready>
  void lock_when(Ready ready) {
    lock();
    mw_await(
        &handle, [](void* it) { return (*static_cast<Ready*>(it))(); }, &ready);
  }

  mw_monitor_t handle = MW_MONITOR_INIT;
};

struct Condition {
  void wait(Monitor& monitor) { mw_cond_wait(&handle, &monitor.handle); }
  void signal(Monitor& /*held*/) { mw_cond_notify(&handle); }
  void broadcast(Monitor& /*held*/) { mw_cond_notify_all(&handle); }

  mw_cond_t handle = MW_COND_INIT;
};

// It serves for all conditions, so, as in Java, every signal has to wake it all.
struct WaitSet {
  void wait(Monitor& monitor) { mw_wait(&monitor.handle); }
  void signal(Monitor& monitor) { mw_notify_all(&monitor.handle); }
  void broadcast(Monitor& monitor) { mw_notify_all(&monitor.handle); }
};

struct ByAddress {
  template <class Body>
  void synchronize(const void* object, Body body) {
    MW_SYNCHRONIZED(monitor, object);
    body();
  }
};

struct RwLock {
  void lock() { mw_write_lock(&handle); }
  void unlock() { mw_write_unlock(&handle); }
  void lock_shared() { mw_read_lock(&handle); }
  void unlock_shared() { mw_read_unlock(&handle); }

  mw_rwlock_t handle = MW_RWLOCK_INIT;
};

}  // namespace

int main(int argc, char** argv) {
  using namespace mw::bench;
  Shapes shapes = shapes_for<Monitor, Monitor, Condition, RwLock>();
  shapes["wait-ping-pong"] = {ping_pong<Monitor, WaitSet>, Shape::Kind::pairs};
  shapes["wait-queue"] = {bounded_queue<Monitor, WaitSet>, Shape::Kind::pairs};
  set_address_shapes<Monitor, ByAddress>(shapes);
  return run_command(argc, argv, shapes);
}
