#include "lib/observe/events.hpp"

#include <algorithm>

#include "lib/observe/counters.hpp"
#include "lib/observe/probes.hpp"

namespace mw {
namespace {

constinit CountingObserver g_counting;
constinit ProbingObserver g_probing;

bool append_to(events::Observers& list, Observer& observer) {
  return std::any_of(list, list + events::kMostObservers,
                     [&](Observer*& entry) { return cas(entry, nullptr, &observer); });
}

}  // namespace

constinit events::Observers events::g_observers = {&g_counting, &g_probing};
constinit events::Observers events::g_call_observers = {};

bool add_observer(Observer& observer, Hears what) {
  if (!append_to(events::g_observers, observer)) {
    return false;
  }
  if (what == Hears::every_call) {
    forbid_inlined_paths();
    append_to(events::g_call_observers, observer);
  }
  return true;
}

}  // namespace mw
