#include <csignal>

#include "lib/api/settings.hpp"
#include "lib/thread/thread_record.hpp"
#include "tests/explorer/object.hpp"
#include "tests/explorer/pthread_objects.hpp"

namespace mw::test {
namespace {

// Does anything that an owner can do.
void use_held(Object& object) {
  object.data.write();
  switch (world::choose(8)) {
    case 0:
      CHECK(object.enter_somehow());
      use_held(object);
      object.exit();
      break;
    case 1:
      CHECK(mw_yield(&object.monitor) == 0);
      break;
    case 2:
      CHECK(object.wait_briefly() != EPERM);
      break;
    case 3:
      CHECK(one_of({mw_notify, mw_notify_all})(&object.monitor) == 0);
      break;
    case 4:
      object.check_hash();
      break;
    default:
      return;
  }
  object.data.write();
}

SCENARIO(monitor_contention) {
  const Scoped<Object> object;
  const auto work = [&] {
    for (int visits = between(1, 4); visits > 0; --visits) {
      object->visit();
    }
  };
  object->warm_up();
  Crew crew;
  crew.add(between(1, 3), work);
  work();
  crew.join();
  object->retire();
}

SCENARIO(monitor_every_call) {
  const Scoped<Object> object;
  const auto work = [&] {
    const Crowding crowding(&object->monitor);
    for (int visits = between(1, 3); visits > 0; --visits) {
      if (object->enter_somehow()) {
        use_held(*object);
        object->exit();
      }
      CHECK(!one_in(4) || mw_exit(&object->monitor) == EPERM);
    }
  };
  object->warm_up();
  Crew crew;
  crew.add(between(1, 3), work);
  work();
  crew.join();
  object->retire();
}

// One handshake ends all of a thread's biases, and ObjectMonitors move from lock to lock.
SCENARIO(monitor_several_locks) {
  const Scoped<Object> objects[3];
  const auto work = [&] {
    for (int visits = between(1, 4); visits > 0; --visits) {
      const int outer = between(0, 2);
      if (objects[outer]->enter_somehow()) {
        objects[outer]->data.write();
        if (outer < 2 && one_in(3)) {
          objects[between(outer + 1, 2)]->visit();
        }
        objects[outer]->exit();
      }
    }
  };
  for (const auto& object : objects) {
    object->warm_up();
  }
  Crew crew;
  crew.add(between(1, 4), work);
  work();
  crew.join();
  for (const auto& object : objects) {
    object->retire();
  }
}

// An ObjectMonitor goes to a mutex, whose queues have another lock, while an exit still visits it.
SCENARIO(monitor_beside_a_mutex) {
  const Scoped<Object> object;
  const Scoped<TestMutex> mutex;
  set_option(Option::bias, 0);
  const auto work = [&] {
    for (int visits = between(1, 2); visits > 0; --visits) {
      object->visit();
    }
    mutex->visit();
    mutex->visit();
  };
  Crew crew;
  crew.add(between(2, 4), work);
  work();
  crew.join();
  object->retire();
  mutex->retire();
}

// New threads take over the records, and so the biases, of those that have ended.
SCENARIO(monitor_thread_churn) {
  const Scoped<Object> object;
  Crew lasting;
  lasting.add([&] {
    for (int visits = between(1, 4); visits > 0; --visits) {
      world::dawdle();
      object->visit();
    }
  });
  for (int generation = 0; generation < 3; ++generation) {
    Crew().add(between(1, 2), [&] { object->visit(); });
  }
  lasting.join();
  object->retire();
}

SCENARIO(monitor_hash_and_age) {
  const Scoped<Object> object;
  object->warm_up();
  Crew crew;
  crew.add(between(1, 2), [&] {
    const Crowding crowding(&object->monitor);
    object->visit();
    object->check_hash();
    object->visit();
  });
  unsigned age = 0;
  crew.add([&] {
    for (int changes = between(1, 4); changes > 0; --changes) {
      CHECK(mw_age(&object->monitor) == age);
      age = between(0, MW_MAX_AGE);
      CHECK(mw_set_age(&object->monitor, age) == 0);
      maybe_dawdle();
    }
  });
  object->visit();
  object->visit();
  crew.join();
  CHECK(mw_age(&object->monitor) == age);
  object->retire();
}

// A thread that can be made to run a signal handler.
class Target {
 public:
  Target(void (*handler)(int), std::function<void()> body) {
    struct sigaction action {};
    action.sa_handler = handler;
    sigaction(SIGUSR1, &action, nullptr);
    name_ = crew_.add([this, body = std::move(body)] {
      tid_ = current_thread().safepoint.tid();
      started_.advance();
      body();
    });
    started_.await(1);
  }

  [[nodiscard]] world::ThreadName name() const { return name_; }
  void signal() const { system_call(SYS_tgkill, system_call(SYS_getpid), tid_, SIGUSR1); }

 private:
  Progress started_;
  pid_t tid_ = 0;
  world::ThreadName name_ = 0;
  Crew crew_;
};

// The target is thawed only once the queries have their answers.
SCENARIO(monitor_queries_pass_a_frozen_thread) {
  static Progress* thawed;
  const Scoped<Progress> thaw;
  const Scoped<Object> object;
  thawed = &*thaw;
  const auto query = [&] {
    static_cast<void>(mw_is_idle(&object->monitor));
    object->check_hash();
  };
  {
    const auto work = [&] {
      for (int visits = between(1, 4); visits > 0; --visits) {
        if (object->enter_somehow()) {
          one_in(4) ? use_held(*object) : object->data.write();
          object->exit();
        }
      }
    };
    const Target target([](int) { thawed->await(1); }, work);
    Crew crew;
    crew.add(between(0, 1), work);
    crew.add(between(0, 1), query);
    maybe_dawdle();
    target.signal();
    maybe_dawdle();
    query();
    thaw->advance();
  }
  object->retire();
}

SCENARIO(monitor_is_not_idle_while_waited_on) {
  const Scoped<Object> object;
  const Scoped<Progress> waiting;
  Crew crew;
  crew.add([&] {
    object->enter();
    waiting->advance();
    CHECK(mw_wait(&object->monitor) == 0);
    waiting->await(2);
    object->exit();
  });
  waiting->await(1);
  crew.add(between(0, 2), [&] { object->visit(); });
  for (int looks = 0; looks < 4; ++looks) {
    CHECK(!mw_is_idle(&object->monitor));
    if (looks == 1) {
      MW_GUARD(&object->monitor);
      CHECK(mw_notify(&object->monitor) == 0);
    }
    maybe_dawdle();
  }
  waiting->advance();
  crew.join();
  object->retire();
}

SCENARIO(monitor_destroyed_while_in_use) {
  const Scoped<Object> object;
  if (one_in(2)) {
    CHECK(mw_set_option("deflate", "off") == 0);
    MW_GUARD(&object->monitor);
    CHECK(object->wait_briefly() == ETIMEDOUT);
  }
  Crew crew;
  crew.add(between(1, 2), [&] {
    for (int visits = between(1, 4); visits > 0; --visits) {
      if (object->enter_somehow()) {
        object->data.write();
        CHECK(!one_in(4) || object->wait_briefly() == ETIMEDOUT);
        object->exit();
      }
    }
  });
  for (int tries = between(1, 4); tries > 0; --tries) {
    maybe_dawdle();
    const int error = mw_destroy(&object->monitor);
    CHECK(error == 0 || error == EBUSY);
  }
  crew.join();
  object->retire();
}

SCENARIO(monitor_freed_by_last_user) {
  struct Counted : Object {
    int users = between(2, 4);
  };
  auto& object = create<Counted>();
  const int users = object.users;
  const auto use = [&] {
    if (one_in(2)) {
      object.visit();
    }
    object.enter();
    use_held(object);
    const bool last = --object.users == 0;
    object.exit();
    if (last) {
      object.retire();
      dispose(object);
    }
  };
  object.warm_up();
  Crew crew;
  crew.add(users - 1, use);
  use();
}

// There is one notify for each patient waiter. Any other waiter passes on a notify that it gets,
// so a patient one sleeps for ever only if a time-out or an interrupt has swallowed one.
class Notifications : public Object {
 public:
  enum class Waiter : uint8_t { patient, timed, interrupted };

  void wait_as(Waiter kind) {
    const int depth = between(1, 2);
    for (int i = 0; i < depth; ++i) {
      enter();
    }
    if (kind == Waiter::interrupted) {
      to_interrupt_ = mw_self();
    }
    waiting.advance();
    const int outcome = kind == Waiter::timed ? wait_briefly() : mw_wait(&monitor);
    CHECK(outcome == 0 ? --unclaimed_ >= 0
                       : outcome == (kind == Waiter::timed ? ETIMEDOUT : EINTR));
    if (outcome == 0 && kind != Waiter::patient) {
      notify();
    }
    for (int i = 0; i < depth; ++i) {
      exit();
    }
    if (kind == Waiter::interrupted) {
      interrupts_.await(1);
      CHECK(mw_interrupted() == (outcome == 0));
    }
  }

  void notify() {
    ++unclaimed_;
    CHECK(mw_notify(&monitor) == 0);
  }

  void interrupt() {
    CHECK(mw_interrupt(to_interrupt_) == 0);
    interrupts_.advance();
  }

  Progress waiting;

 private:
  Progress interrupts_;
  mw_thread_t to_interrupt_ = 0;
  int unclaimed_ = 0;
};

SCENARIO(monitor_loses_no_notify) {
  using Waiter = Notifications::Waiter;
  const Scoped<Notifications> object;
  const int patient = between(0, 2);
  const int timed = between(0, 2);
  const int interrupted = between(0, 1);
  object->warm_up();
  Crew crew;
  crew.add(timed, [&] { object->wait_as(Waiter::timed); });
  crew.add(interrupted, [&] { object->wait_as(Waiter::interrupted); });
  crew.add(patient, [&] { object->wait_as(Waiter::patient); });
  object->waiting.await(patient + timed + interrupted);
  crew.add(interrupted, [&] { object->interrupt(); });
  for (int i = 0; i < patient; ++i) {
    maybe_dawdle();
    object->enter();
    object->notify();
    object->exit();
  }
  crew.join();
  object->retire();
}

// A signal handler ends a thread that is parked in an entry or a wait, as a jump would.
SCENARIO(cancellation_of_a_monitor_call_loses_no_notify) {
  const Scoped<Notifications> object;
  const Scoped<Progress> has_waited;
  const auto end_if_parked = [](int) {
    if (load_hint(current_thread().parked)) {
      pthread_testcancel();
    }
  };
  const bool waits = !one_in(3);
  object->warm_up();
  {
    const Target target(end_if_parked, [&] {
      waits ? object->wait_as(Notifications::Waiter::timed) : object->visit();
    });
    world::cancel(target.name());
    Crew crew;
    crew.add([&] {
      for (int signals = between(1, 4); signals > 0; --signals) {
        world::dawdle();
        target.signal();
      }
    });
    crew.add([&] {
      object->enter();
      has_waited->advance();
      CHECK(mw_wait(&object->monitor) == 0);
      object->exit();
    });
    has_waited->await(1);
    object->enter();
    object->notify();
    object->data.write();
    object->exit();
  }
  object->retire();
}

SCENARIO(monitor_takes_turns) {
  struct Turns : Object {
    int turn = 0;
  };
  const Scoped<Turns> object;
  const int players = between(2, 4);
  Crew crew;
  for (int player = 0; player < players; ++player) {
    crew.add([&, player] {
      const Crowding crowding(&object->monitor);
      for (const int turn : {player, player + players}) {
        MW_GUARD(&object->monitor);
        while (object->turn != turn) {
          CHECK(mw_wait(&object->monitor) == 0);
        }
        ++object->turn;
        CHECK(mw_notify_all(&object->monitor) == 0);
      }
    });
  }
  crew.join();
  object->retire();
}

}  // namespace
}  // namespace mw::test
