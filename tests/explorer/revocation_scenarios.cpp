// A thread that wants a lock from a running owner needs a bounded number of revocations: one for
// the bias that it finds, and one for a grant that was already past the veto.
#include "lib/observe/counters.hpp"
#include "tests/explorer/pthread_objects.hpp"

namespace mw::test {
namespace {

uint64_t revocations() {
  return total(Counter::fence_revocations) + total(Counter::signal_revocations);
}

template <class Enter, class Leave>
void take_from_a_busy_owner(Enter enter, Leave leave) {
  constexpr int kLongestRun = 100;
  Progress running;
  bool taken = false;
  Crew crew;
  crew.add([&] {
    for (int visits = 0; visits < kLongestRun && !shared(taken).load(); ++visits) {
      enter();
      leave();
      if (visits == 2) {
        running.advance();
      }
    }
  });
  running.await(1);
  const uint64_t before = revocations();
  enter();
  CHECK(revocations() - before <= 2);
  shared(taken).store(true);
  leave();
}

SCENARIO(mutex_taken_from_a_busy_owner) {
  const Scoped<TestMutex> mutex;
  take_from_a_busy_owner([&] { mutex->lock(); }, [&] { mutex->unlock(); });
  mutex->retire();
}

SCENARIO(monitor_taken_from_a_busy_owner) {
  const Scoped<mw_monitor_t> monitor;
  take_from_a_busy_owner([&] { CHECK(mw_enter(&*monitor) == 0); },
                         [&] { CHECK(mw_exit(&*monitor) == 0); });
  CHECK(mw_destroy(&*monitor) == 0);
}

}  // namespace
}  // namespace mw::test
