#include "lib/observe/events.hpp"

#include "lib/observe/counters.hpp"
#include "lib/observe/probes.hpp"

namespace mw {
namespace {

constinit CountingObserver g_counting;
constinit ProbingObserver g_probing;

}  // namespace

constinit Observer* events::g_observers[kMostObservers + 1] = {&g_counting, &g_probing};

bool add_observer(Observer& observer, Hears what) {
  for (size_t i = 0; i < events::kMostObservers; ++i) {
    if (cas(events::g_observers[i], nullptr, &observer)) {
      if (what == Hears::every_call) {
        forbid_inlined_paths();
      }
      return true;
    }
  }
  return false;
}

namespace events {

bool every_call_is_heard() { return hears_every_call(); }
void before_acquire(const Access& access) { tell(&Observer::before_acquire, access); }
void after_acquire(const Access& access, bool acquired) {
  tell(&Observer::after_acquire, access, acquired);
}
void before_release(const Access& access) { tell(&Observer::before_release, access); }
void destroy(Subject lock) { tell(&Observer::on_destroy, lock); }

}  // namespace events
}  // namespace mw
