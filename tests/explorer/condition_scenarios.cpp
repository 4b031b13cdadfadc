#include "futex/cleanup.hpp"
#include "tests/explorer/pthread_objects.hpp"

namespace mw::test {
namespace {

template <class Wake>
void unlock_and(TestMutex& held, Wake wake) {
  if (one_in(2)) {
    wake();
    maybe_dawdle();
    held.unlock();
  } else {
    held.unlock();
    wake();
  }
}

// There is one signal for each token. A waiter that wants none passes on a signal that it gets, so
// a consumer sleeps for ever only if a time-out or a cancellation has swallowed one.
struct Tokens : TestMutex {
  TestCondition available;
  int count = 0;

  void produce() {
    lock();
    ++count;
    unlock_and(*this, [this] { available.signal(); });
  }

  void consume() {
    lock();
    while (count == 0) {
      available.wait(*this);
    }
    --count;
    unlock();
  }

  void look_in() {
    lock();
    if (available.wait_briefly(*this)) {
      available.signal();
    }
    data.write();
    unlock();
  }

  void wait_for_cancellation() {
    lock();
    with_cleanup(leave, this, [this] {
      available.wait(*this);
      return true;
    });
    available.signal();
    leave(this);
  }

  static void leave(void* tokens) {
    static_cast<Tokens*>(tokens)->data.write();
    static_cast<Tokens*>(tokens)->unlock();
  }
};

void trade_tokens(bool with_cancellation) {
  const Scoped<Tokens> tokens;
  const int consumers = between(1, 2);
  tokens->choose_type();
  tokens->warm_up();
  Crew crew;
  if (with_cancellation) {
    const auto victim = crew.add([&] { tokens->wait_for_cancellation(); });
    crew.add([victim] {
      world::dawdle();
      world::cancel(victim);
    });
  }
  crew.add(between(0, 2), [&] { tokens->look_in(); });
  crew.add(consumers, [&] { tokens->consume(); });
  crew.add(consumers - 1, [&] { tokens->produce(); });
  world::dawdle();
  tokens->produce();
  crew.join();
  tokens->available.retire();
  tokens->retire();
}

SCENARIO(condition_loses_no_signal) { trade_tokens(false); }

SCENARIO(cancellation_loses_no_signal) { trade_tokens(true); }

SCENARIO(condition_takes_turns) {
  struct Turns : TestMutex {
    TestCondition changed;
    int turn = 0;
  };
  const Scoped<Turns> game;
  const int players = between(2, 4);
  Crew crew;
  for (int player = 0; player < players; ++player) {
    crew.add([&, player] {
      for (const int turn : {player, player + players}) {
        game->lock();
        while (game->turn != turn) {
          one_in(4) ? void(game->changed.wait_briefly(*game)) : game->changed.wait(*game);
        }
        ++game->turn;
        unlock_and(*game, [&] { game->changed.broadcast(); });
      }
    });
  }
  crew.join();
  game->changed.retire();
  game->retire();
}

struct Event : TestMutex {
  TestCondition* happened = &create<TestCondition>();
  bool done = false;

  void await() {
    lock();
    while (!done) {
      one_in(2) ? void(happened->wait_briefly(*this)) : happened->wait(*this);
    }
    unlock();
  }

  void free_condition() const {
    happened->retire();
    dispose(*happened);
  }
};

SCENARIO(condition_freed_after_broadcast) {
  const Scoped<Event> event;
  Crew crew;
  crew.add(between(1, 3), [&] { event->await(); });
  world::dawdle();
  event->lock();
  event->done = true;
  unlock_and(*event, [&] {
    event->happened->broadcast();
    event->free_condition();
  });
  crew.join();
  event->retire();
}

// A waiter that is cancelled as it is signalled has to pass that on without the condition.
SCENARIO(cancellation_meets_a_freed_condition) {
  const Scoped<Event> event;
  Crew crew;
  const auto victim = crew.add([&] {
    event->lock();
    with_cleanup([](void* held) { static_cast<Event*>(held)->unlock(); }, &*event,
                 [&] {
                   while (!event->done) {
                     event->happened->wait(*event);
                   }
                   return true;
                 });
    event->unlock();
  });
  world::dawdle();
  event->lock();
  event->done = true;
  event->happened->broadcast();
  world::cancel(victim);
  event->free_condition();
  event->unlock();
  crew.join();
  event->retire();
}

// The signaller is still inside its call, and does not hold the mutex.
SCENARIO(condition_freed_by_its_waiter) {
  const Scoped<Event> event;
  Crew crew;
  event->lock();
  crew.add([&] {
    event->lock();
    event->unlock();
    one_in(2) ? event->happened->signal() : event->happened->broadcast();
  });
  event->happened->wait(*event);
  event->free_condition();
  event->unlock();
  crew.join();
  event->retire();
}

}  // namespace
}  // namespace mw::test
