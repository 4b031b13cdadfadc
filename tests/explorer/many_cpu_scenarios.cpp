// What only matters with many threads: seats and turns, shared barriers, and the sieve of readers.
#include "lib/api/settings.hpp"
#include "lib/thread/thread_record.hpp"
#include "tests/explorer/object.hpp"
#include "tests/explorer/pthread_objects.hpp"

namespace mw::test {
namespace {

// More threads than seats, which keep coming back.
template <class Lock>
void crowd_around() {
  set_option(Option::spin, 1);
  const Scoped<Lock> lock;
  Crew crew;
  crew.add(between(5, 7), [&] {
    for (int visits = between(1, 3); visits > 0; --visits) {
      lock->visit();
    }
  });
  crew.join();
  lock->retire();
}

SCENARIO(mutex_among_many) { crowd_around<TestMutex>(); }

SCENARIO(monitor_among_many) { crowd_around<Object>(); }

// Each write empties the sieve, so a reader has to enrol again in every period.
SCENARIO(rwlock_biased_again_and_again) {
  set_option(Option::bias, 1);
  set_option(Option::bias_after, 0);
  const Scoped<TestRwLock> lock;
  Crew crew;
  crew.add(between(2, 3), [&] {
    for (int visits = between(4, 10); visits > 0; --visits) {
      one_in(5) ? lock->write() : lock->read();
    }
  });
  crew.join();
  lock->retire();
}

// A caller may rely on another's barrier only if that began after its call.
SCENARIO(handshake_is_shared) {
  struct Pair {
    bool owner = false;
    bool revoker = false;
    bool owner_was_seen = false;
    bool revoker_was_seen = false;
  };
  const Scoped<Pair> pairs[3];
  Crew crew;
  for (const auto& pair : pairs) {
    crew.add([&] {
      maybe_dawdle();
      store_hint(pair->revoker, true);
      fence_all_threads_somehow();
      pair->owner_was_seen = load_hint(pair->owner);
    });
    crew.add([&] {
      maybe_dawdle();
      store_hint(pair->owner, true);
      MW_INTERNAL_COMPILER_BARRIER();
      pair->revoker_was_seen = load_hint(pair->revoker);
    });
  }
  crew.join();
  for (const auto& pair : pairs) {
    CHECK(pair->owner_was_seen || pair->revoker_was_seen);
  }
}

}  // namespace
}  // namespace mw::test
