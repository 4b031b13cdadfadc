// Biased owners against revokers, with nothing else going on. Other scenarios get here seldom, and
// mostly after their threads have been ordered by something else.
#include <csignal>

#include "lib/api/settings.hpp"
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

}  // namespace
}  // namespace mw::test
