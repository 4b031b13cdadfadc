// Biased owners against revokers, with nothing else going on. Other scenarios get here seldom, and
// mostly after their threads have been ordered by something else.
#include <csignal>

#include "lib/api/settings.hpp"
#include "lib/preload/mutex.hpp"
#include "lib/thread/thread_record.hpp"
#include "tests/explorer/object.hpp"
#include "tests/explorer/pthread_objects.hpp"

namespace mw::test {
namespace {

void bias_at_first_use() {
  set_option(Option::bias, 1);
  set_option(Option::bias_after, 0);
}

// Says when, and orders nothing.
class Cue {
 public:
  void give() {
    store_hint(given_, 1);
    futex::wake(&given_, futex::kEveryone);
  }

  void await() const {
    while (load_hint(given_) == 0) {
      futex::wait(&given_, 0);
    }
  }

 private:
  uint32_t given_ = 0;
};

// One revoker may rely on the other's handshake.
template <class Lock>
void take_two_from_their_owner() {
  bias_at_first_use();
  const Scoped<Lock> locks[2];
  Cue biased;
  Crew crew;
  for (int revokers = between(1, 3); revokers > 0; --revokers) {
    crew.add([&, revokers] {
      current_thread();
      biased.await();
      locks[revokers % 2]->visit();
    });
  }
  current_thread();
  locks[0]->visit();
  locks[1]->visit();
  biased.give();
  for (int visits = between(1, 6); visits > 0; --visits) {
    const int outer = between(0, 1);
    if (locks[outer]->lock_somehow()) {
      locks[outer]->data.write();
      if (one_in(2)) {
        locks[1 - outer]->visit();
      }
      locks[outer]->unlock();
    }
  }
  crew.join();
  locks[0]->retire();
  locks[1]->retire();
}

SCENARIO(mutex_biases_revoked_together) { take_two_from_their_owner<TestMutex>(); }

SCENARIO(monitor_biases_revoked_together) { take_two_from_their_owner<ObjectAsMutex>(); }

// A contender that is slow to take the word must not get it under a later grant.
SCENARIO(mutex_biased_again_and_again) {
  bias_at_first_use();
  set_option(Option::bias_after, one_of({0, 1}));
  const Scoped<TestMutex> mutex;
  const auto visit = [&](int times) {
    for (; times > 0; --times) {
      mutex->lock();
      const uint64_t bias =
          shared(*reinterpret_cast<uint64_t*>(&mutex->mutex.__data.__list)).load();
      const Token token(bias ^ untagged(&*mutex));
      const ThreadRecord* favoured = bias % 2 != 0 ? favoured_by(token) : nullptr;
      CHECK(favoured == nullptr || favoured == t_self || favoured->bias().bits() != token.bits());
      mutex->unlock();
    }
  };
  Crew crew;
  crew.add(between(1, 3), [&] { visit(between(1, 4)); });
  visit(between(4, 24));
  crew.join();
  withdraw_all_tokens();
  mutex->lock();
  CHECK(!as_ours(&mutex->mutex).has_token());  // Or it would stay on its slow paths.
  mutex->unlock();
  mutex->retire();
}

// Rule 1 of mutex.hpp. A thread that misses the token can take the mutex after a foreign unlock.
SCENARIO(mutex_bias_outlives_its_hold) {
  bias_at_first_use();
  const Scoped<TestMutex> mutex;
  const Mutex& ours = as_ours(&mutex->mutex);
  const Scoped<TestMutex> own;
  Cue released;
  Crew crew;
  crew.add([&] {
    own->visit();  // A thread's first call takes the slow path.
    released.await();
    mutex->lock();
  });
  mutex->visit();
  mutex->lock();
  crew.add([&] {
    mutex->unlock();
    released.give();
  });
  crew.join();
  const bool had_token = ours.has_token();
  mutex->unlock();
  CHECK(!had_token || ours.load() == MutexWord{});
  mutex->retire();
  own->retire();
}

// Rule 3, for a contender that gives up while a grant overtakes it.
SCENARIO(mutex_biased_past_an_impatient_contender) {
  bias_at_first_use();
  const Scoped<TestMutex> mutex;
  const Mutex& ours = as_ours(&mutex->mutex);
  current_thread();
  mutex->lock();
  Crew crew;
  crew.add([&] {
    const Soon soon;
    if (interposed_pthread_mutex_clocklock(&mutex->mutex, soon.clock, &soon.time) == 0) {
      mutex->unlock();
    }
  });
  for (int steps = between(0, 60); steps > 0; --steps) {
    CHECK(ours.load().lock != MutexWord::kFree);
  }
  mutex->unlock();
  mutex->lock();
  crew.join();
  CHECK(!ours.has_token() || ours.load().lock == MutexWord::kHeld);
  mutex->unlock();
  mutex->retire();
}

SCENARIO(rwlock_bias_revoked) {
  bias_at_first_use();
  const Scoped<TestRwLock> lock;
  Cue biased;
  Crew crew;
  crew.add(between(1, 2), [&] {
    biased.await();
    lock->write();
    lock->read();
  });
  crew.add(between(1, 2), [&] {
    for (int reads = between(1, 5); reads > 0; --reads) {
      lock->read();
      biased.give();
    }
  });
  crew.join();
  lock->retire();
}

// No handshake orders the owner's last exit here.
SCENARIO(monitor_freed_once_idle) {
  auto& object = create<Object>();
  Progress entered;
  Crew crew;
  crew.add([&] {
    object.warm_up();
    const Crowding crowding(&object.monitor);
    object.enter();
    entered.advance();
    object.data.write();
    object.exit();
  });
  entered.await(1);
  while (!mw_is_idle(&object.monitor)) {
    world::dawdle();
  }
  object.data.write();
  object.retire();
  dispose(object);
}

// A wait takes the bias away and frees the lock record, so both can look idle to a slow reader.
SCENARIO(monitor_is_not_idle_as_its_bias_goes) {
  bias_at_first_use();
  const Scoped<Object> object;
  Progress entered;
  Crew crew;
  crew.add([&] {
    object->enter();
    entered.advance();
    CHECK(mw_wait(&object->monitor) == 0);
    object->exit();
  });
  entered.await(1);
  Crew().add(6, [&] {
    futex::sleep_for(kMicrosecond << between(4, 14));
    CHECK(!mw_is_idle(&object->monitor));
  });
  object->enter();
  CHECK(mw_notify(&object->monitor) == 0);
  object->exit();
  crew.join();
  object->retire();
}

// What safepoint.hpp promises, with nothing of a lock around it.
SCENARIO(handshake_is_a_fence) {
  struct Flags {
    bool owner = false;
    bool revoker = false;
  };
  const Scoped<Flags> flags;
  Safepoint& safepoint = current_thread().safepoint;
  bool owner_was_seen = false;
  bool revoker_was_seen = false;
  Crew crew;
  crew.add([&] {
    store_hint(flags->revoker, true);
    if (!safepoint.handshake(one_in(4) ? 0 : SIGURG)) {
      fence_all_threads_somehow();
    }
    owner_was_seen = load_hint(flags->owner);
  });
  const int moment = between(0, 15);
  for (int step = 0; step < 16; ++step) {
    if (step == moment) {
      store_hint(flags->owner, true);
      MW_INTERNAL_COMPILER_BARRIER();
      revoker_was_seen = load_hint(flags->revoker);
    }
    safepoint.poll();
  }
  crew.join();
  CHECK(owner_was_seen || revoker_was_seen);
}

// What plain_release.hpp promises to each sleeper, whichever of them ends the period.
SCENARIO(mutex_sleepers_see_a_plain_release) {
  const Scoped<bool> released;
  ReleasePeriod(&*released).begin();
  const ReleasePeriod period(&*released);
  bool was_seen[2] = {};
  Crew crew;
  for (bool& seen : was_seen) {
    crew.add([&] {
      static_cast<void>(ReleasePeriod(&*released).end(fence_everyone));
      seen = load_hint(*released);
    });
  }
  maybe_dawdle();
  store_hint(*released, true);
  const bool wakes = period.has_changed();
  crew.join();
  CHECK(!period.is_on() || wakes || (was_seen[0] && was_seen[1]));
}

}  // namespace
}  // namespace mw::test
