// markword's monitor, linked, with the fast paths inlined from the header.
#include <markword/markword.h>

#include "shapes.hpp"

namespace {

struct Monitor {
  [[gnu::always_inline]] void lock() { mw_enter(&handle); }
  [[gnu::always_inline]] void unlock() { mw_exit(&handle); }

  mw_monitor_t handle = MW_MONITOR_INIT;
};

// A monitor has one wait set for all conditions, so, as in Java, every signal has to wake it all.
struct WaitSet {
  void wait(Monitor& monitor) { mw_wait(&monitor.handle); }
  void signal(Monitor& monitor) { mw_notify_all(&monitor.handle); }
  void broadcast(Monitor& monitor) { mw_notify_all(&monitor.handle); }
};

}  // namespace

int main(int argc, char** argv) {
  using namespace mw::bench;
  return run_command(argc, argv, shapes_for<Monitor, Monitor, WaitSet, void>());
}
