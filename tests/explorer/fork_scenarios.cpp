// One thread forks while the others are anywhere in their calls. The child then uses the locks as
// far as it could on glibc, with threads of its own.
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "futex/fork.hpp"
#include "lib/observe/observer.hpp"
#include "lib/runtime/confinement.hpp"
#include "tests/explorer/kernel.hpp"
#include "tests/explorer/object.hpp"
#include "tests/explorer/owned_rwlock.hpp"
#include "tests/explorer/process.hpp"
#include "tests/explorer/pthread_objects.hpp"
#include "tests/explorer/rivals.hpp"

namespace mw::test {
namespace {

constexpr uint64_t kCostOfFork = 8;

// For the child. The parent's data may be half written.
template <class Lock>
void contend_for(Lock& lock) {
  lock.data = {};
  Crew crew;
  crew.add(between(1, 3), [&] { lock.visit(); });
  lock.visit();
  crew.join();
}

template <class Lock>
void contend_for_new(Lock& lock) {
  contend_for(*new (&lock) Lock);
  lock.retire();
}

template <class Lock>
void keep_busy(Crew& crew, Lock& lock) {
  crew.add(between(1, 3), [&] {
    for (int visits = between(1, 3); visits > 0; --visits) {
      lock.visit();
    }
  });
}

// The forking thread is inside no call, so the scheduler may put the fork after any step of theirs.
void fork_soon(bool with_handlers, const std::function<void()>& in_child) {
  for (int steps = between(0, 3); steps > 0; --steps) {
    world::dawdle();
  }
  sim::fork(with_handlers, in_child);
}

// To the child, the other threads are stopped for good, anywhere in the table.
SCENARIO_OF_COST(fork_with_addresses, kCostOfFork) {
  const Scoped<Rivals> busy;
  Crew crew;
  keep_busy(crew, *busy);
  fork_soon(/*with_handlers=*/true, [&] {
    const Scoped<Rivals> others;
    Crew heirs;
    keep_busy(heirs, *others);
    const Attachment inherited(busy->any().address);
    CHECK(mw_try_enter(*inherited) == EBUSY || mw_exit(*inherited) == 0);
    heirs.join();
  });
  crew.join();
  busy->retire();
}

SCENARIO_OF_COST(fork_with_a_mutex, kCostOfFork) {
  const Scoped<TestMutex> mutex;
  const bool with_handlers = !one_in(4);
  mutex->warm_up();
  Crew crew;
  keep_busy(crew, *mutex);
  const bool held = one_in(2) && mutex->lock_somehow();
  fork_soon(with_handlers, [&] {
    if (one_in(4) || !(held || with_handlers)) {
      return contend_for_new(*mutex);
    }
    if (!held) {
      interposed_pthread_mutex_trylock(&mutex->mutex);  // Now somebody holds it.
    }
    mutex->unlock();
    contend_for(*mutex);
  });
  if (held) {
    mutex->unlock();
  }
  crew.join();
  mutex->retire();
}

SCENARIO_OF_COST(fork_with_a_monitor, kCostOfFork) {
  const Scoped<Object> object;
  object->warm_up();
  Crew crew;
  keep_busy(crew, *object);
  crew.add(between(0, 1), [&] {
    object->enter();
    CHECK(object->wait_briefly() == ETIMEDOUT);
    object->exit();
  });
  const bool held = one_in(2) && object->enter_somehow();
  fork_soon(!one_in(4), [&] {
    CHECK(one_in(2) || mw_hash(&object->monitor) != 0);
    if (!held && (one_in(4) || mw_try_enter(&object->monitor) != 0)) {
      return contend_for_new(*object);
    }
    CHECK(mw_notify_all(&object->monitor) == 0);
    object->exit();
    contend_for(*object);
    CHECK(mw_is_idle(&object->monitor) && mw_destroy(&object->monitor) == 0);
  });
  if (held) {
    object->exit();
  }
  crew.join();
  object->retire();
}

SCENARIO_OF_COST(fork_with_a_linked_rwlock, kCostOfFork) {
  const Scoped<TestOwnedRwLock> lock;
  Crew crew;
  keep_busy(crew, *lock);
  CHECK(mw_write_lock(&lock->lock) == 0);
  fork_soon(!one_in(4), [&] {
    CHECK(mw_write_unlock(&lock->lock) == 0);
    contend_for(*lock);
    lock->retire();
  });
  CHECK(mw_write_unlock(&lock->lock) == 0);
  crew.join();
  lock->retire();
}

// The parent's readers and waiting writers stay for ever, so a try is all that is sure to return.
SCENARIO_OF_COST(fork_with_a_rwlock, kCostOfFork) {
  const Scoped<TestRwLock> lock;
  Crew crew;
  keep_busy(crew, *lock);
  const bool held = one_in(2);
  if (held) {
    lock->read_lock();
  }
  fork_soon(!one_in(4), [&] {
    if (held) {
      CHECK(interposed_pthread_rwlock_trywrlock(&lock->lock) == EBUSY);
    }
    if (held ? one_in(2) : interposed_pthread_rwlock_trywrlock(&lock->lock) == 0) {
      lock->unlock();
    }
    contend_for_new(*lock);
  });
  if (held) {
    lock->unlock();
  }
  crew.join();
  lock->retire();
}

// For a change to the process that cannot be undone, and so is made in a child too.
template <class Lock>
void use_during(void (*change)()) {
  sim::fork(/*with_handlers=*/true, [change] {
    const Scoped<Lock> lock;
    Crew crew;
    keep_busy(crew, *lock);
    crew.add([change] {
      world::dawdle();
      change();
    });
    for (int visits = between(1, 6); visits > 0; --visits) {
      lock->visit();
    }
    crew.join();
    lock->retire();
  });
}

void install_filter() {
  before_confining_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0);
  sim::install_filter();
}

SCENARIO_OF_COST(fork_then_filter_with_a_mutex, kCostOfFork) {
  use_during<TestMutex>(install_filter);
}

SCENARIO_OF_COST(fork_then_filter_with_a_rwlock, kCostOfFork) {
  use_during<TestRwLock>(install_filter);
}

// Threads that an earlier constructor has started can be using locks already.
SCENARIO_OF_COST(fork_then_start_up, kCostOfFork) {
  struct Listener : Observer {
    bool is_ready = true;
    void on_park(const void* /*object*/) override { CHECK(is_ready); }
    void on_bias(const void* /*object*/) override { CHECK(is_ready); }
    void before_blocking(Blocking& /*blocking*/) override { CHECK(is_ready); }
    void after_blocking(const Blocking& /*blocking*/) override { CHECK(is_ready); }
  };
  use_during<TestMutex>([] {
    if (one_in(2)) {
      watch_forks(nullptr);
    } else {
      CHECK(add_observer(create<Listener>(), Hears::slow_paths));
    }
  });
}

struct Gate : TestMutex {
  TestCondition opened;
  bool is_open = false;

  void pass() {
    lock();
    while (!is_open) {
      one_in(3) ? void(opened.wait_briefly(*this)) : opened.wait(*this);
    }
    unlock();
    opened.signal();
  }

  void open_and_unlock() {
    is_open = true;
    opened.signal();
    unlock();
  }
};

// The child's one signal must not go to a waiter of the parent's.
SCENARIO_OF_COST(fork_with_a_condition, kCostOfFork) {
  const Scoped<Gate> gate;
  Crew crew;
  crew.add(between(1, 3), [&] { gate->pass(); });
  world::dawdle();
  gate->lock();
  fork_soon(!one_in(4), [&] {
    Crew waiters;
    waiters.add(between(1, 2), [&] { gate->pass(); });
    gate->unlock();
    world::dawdle();
    gate->lock();
    gate->open_and_unlock();
    waiters.join();
    gate->opened.retire();
  });
  gate->open_and_unlock();
  crew.join();
  gate->opened.retire();
  gate->retire();
}

}  // namespace
}  // namespace mw::test
