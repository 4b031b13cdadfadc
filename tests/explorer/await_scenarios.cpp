// A monitor's conditions, its awaiters, and stop requests.
#include "tests/explorer/await.hpp"

namespace mw::test {
namespace {

// Threads take turns in a ring, so each release has to wake the one right thread. After its turn a
// thread leaves in any way that there is, and some of those end only once the next turn is taken.
SCENARIO(await_is_woken_by_every_release) {
  struct Ring : Object {
    mw_cond_t turned{};
    int turn = 0;
  };
  const Scoped<Ring> ring;
  const int players = between(2, 4);
  const int turns = players * between(1, 2);
  const auto play = [&](int mine) {
    const int depth = between(1, 2);
    for (int i = 0; i < depth; ++i) {
      ring->enter();
    }
    await_patiently(*ring, [&] { return ring->turn == mine; });
    ++ring->turn;
    CHECK(mw_notify_all(&ring->monitor) == 0 && mw_cond_notify_all(&ring->turned) == 0);
    const auto answered = [&] { return ring->turn > mine + 1; };
    switch (mine + 1 < turns ? between(0, 4) : 0) {
      case 1:
        CHECK(mw_wait(&ring->monitor) == 0 && answered());
        break;
      case 2:
        CHECK(mw_cond_wait(&ring->turned, &ring->monitor) == 0 && answered());
        break;
      case 3:
        await_patiently(*ring, answered);
        break;
      case 4:
        while (!answered()) {
          CHECK(mw_yield(&ring->monitor) == 0);
          futex::sleep_for(10 * kMicrosecond);
        }
        break;
      default:
        break;
    }
    for (int i = 0; i < depth; ++i) {
      ring->exit();
    }
  };
  ring->warm_up();
  Crew crew;
  for (int player = 0; player < players; ++player) {
    crew.add([&, player] {
      for (int mine = player; mine < turns; mine += players) {
        play(mine);
      }
    });
  }
  crew.add(between(0, 1), [&] { ring->visit(); });
  crew.join();
  ring->retire();
}

// Fickle predicates hold in every thread but their own, so their threads are woken in vain. They
// must neither keep each other awake, nor keep the wake-up from the thread behind them.
SCENARIO(await_passes_on_a_wake_up_in_vain) {
  struct Stage : Object {
    int tests = 0;
    bool begun = false;
    bool over = false;
  };
  const Scoped<Stage> stage;
  const Scoped<Progress> waiting;
  const int fickle = between(1, 3);
  Crew crew;
  crew.add(fickle, [&] {
    const mw_thread_t own = mw_self();
    stage->enter();
    waiting->advance();
    CHECK(await(*stage, [&] {
            CHECK(++stage->tests < 100);
            return stage->over || mw_self() != own;
          }) == 0);
    stage->exit();
  });
  crew.add([&] {
    stage->enter();
    waiting->advance();
    CHECK(await(*stage, [&] { return stage->begun; }) == 0);
    stage->over = true;
    stage->exit();
  });
  waiting->await(fickle + 1);
  futex::sleep_for(one_of({kMicrosecond, kMillisecond}));
  stage->enter();
  stage->begun = true;
  stage->exit();
  crew.join();
  stage->retire();
}

// There is an item for each patient taker. The others put back what they get, and are called away
// at any moment, so a patient one sleeps for ever only if they have swallowed its wake-up.
class Shelf : public Object {
 public:
  enum class Way : uint8_t { wait_set, condition, await };

  void put() {
    ++items_;
    CHECK(way_ == Way::await ||
          (way_ == Way::condition ? mw_cond_notify(&stocked_) : mw_notify(&monitor)) == 0);
  }

  int take(const timespec* deadline = nullptr, clockid_t clock = CLOCK_MONOTONIC) {
    auto stocked = [this] { return items_ > 0; };
    int error = 0;
    while (error == 0 && !stocked()) {
      if (way_ == Way::await) {
        error = await(*this, stocked, deadline, clock);
      } else if (way_ == Way::condition) {
        error = deadline != nullptr ? mw_cond_wait_until(&stocked_, &monitor, clock, deadline)
                                    : mw_cond_wait(&stocked_, &monitor);
      } else {
        error = deadline != nullptr ? mw_wait_until(&monitor, clock, deadline) : mw_wait(&monitor);
      }
    }
    items_ -= error == 0 ? 1 : 0;
    return error;
  }

  void retire() {
    CHECK(mw_cond_destroy(&stocked_) == 0);
    Object::retire();
  }

 private:
  const Way way_ = one_of({Way::wait_set, Way::condition, Way::await, Way::await});
  mw_cond_t stocked_{};
  int items_ = 0;
};

SCENARIO(await_and_conditions_lose_nothing_to_a_stop) {
  const Scoped<Shelf> shelf;
  const Scoped<Progress> named;
  const Scoped<Progress> called;
  const Scoped<mw_thread_t> name;
  const int patient = between(0, 2);
  const int reason = one_of({EINTR, ECANCELED});
  const auto borrow = [&](int refusal) {
    const Soon soon;
    shelf->enter();
    const int error = shelf->take(refusal == ETIMEDOUT ? &soon.time : nullptr, soon.clock);
    CHECK(error == 0 || error == refusal);
    if (error == 0) {
      shelf->put();
    }
    shelf->exit();
    return error;
  };
  shelf->warm_up();
  Crew crew;
  crew.add(between(0, 2), [&] { borrow(ETIMEDOUT); });
  crew.add([&] {
    *name = mw_self();
    named->advance();
    const int error = borrow(reason);
    called->await(1);
    mw_internal_forget_stop_v1();
    CHECK(mw_interrupted() == (reason == EINTR && error == 0));
  });
  crew.add([&] {
    named->await(1);
    maybe_dawdle();
    reason == EINTR ? CHECK(mw_interrupt(*name) == 0) : mw_internal_request_stop_v1(*name);
    called->advance();
  });
  crew.add(patient, [&] {
    shelf->enter();
    CHECK(shelf->take() == 0);
    shelf->exit();
  });
  for (int i = 0; i < patient; ++i) {
    maybe_dawdle();
    shelf->enter();
    shelf->put();
    shelf->exit();
  }
  crew.join();
  shelf->retire();
}

}  // namespace
}  // namespace mw::test
