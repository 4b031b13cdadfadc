// Monitors that are found by address, forwarded, and looked at while they are in use.
#include <algorithm>
#include <array>

#include "tests/explorer/object.hpp"
#include "tests/explorer/rivals.hpp"

namespace mw::test {
namespace {

SCENARIO(address_keeps_one_monitor) {
  const Scoped<Rivals> rivals;
  Crew crew;
  crew.add(between(2, 4), [&] {
    for (int visits = between(1, 4); visits > 0; --visits) {
      rivals->visit();
    }
  });
  crew.join();
  rivals->retire();
}

// Between lock() and unlock() nobody is attached, and only the hold keeps the entry.
SCENARIO(address_is_held_while_detached) {
  const Scoped<Rivals> rivals;
  Crew crew;
  crew.add(between(2, 3), [&] {
    for (int visits = between(1, 3); visits > 0; --visits) {
      Rivals::Member& member = rivals->any();
      CHECK(mw_enter(*Attachment(member.address)) == 0);
      member.data.write();
      CHECK(mw_exit(*Attachment(member.address)) == 0);
    }
  });
  crew.join();
  rivals->retire();
}

SCENARIO(forward_has_one_winner) {
  const Scoped<Object> old;
  const Scoped<std::array<Object, 3>> copies;
  const Scoped<std::array<int, 3>> outcomes;
  Crew crew;
  crew.add([&] { old->warm_up(); });
  crew.join();
  const unsigned age = between(0, MW_MAX_AGE);
  CHECK(mw_set_age(&old->monitor, age) == 0);
  const int collectors = between(2, 3);
  for (int i = 0; i < collectors; ++i) {
    crew.add([&, i] {
      Object& copy = copies->at(i);
      copy.data.write();
      const int outcome = outcomes->at(i) = mw_forward(&old->monitor, &copy.monitor);
      auto* winner = reinterpret_cast<Object*>(mw_forwardee(&old->monitor));
      CHECK(winner != nullptr && outcome == (winner == &copy ? 0 : ESTALE));
      winner->data.read();
      CHECK(mw_age(&winner->monitor) == age);
    });
  }
  const uint32_t hash = one_in(2) ? mw_hash(&old->monitor) : 0;
  crew.join();
  CHECK(std::count(outcomes->begin(), outcomes->begin() + collectors, 0) == 1);
  CHECK(hash == 0 || mw_hash(mw_forwardee(&old->monitor)) == hash);
  CHECK(mw_destroy(&old->monitor) == 0);
}

// A thread that meets the marked word follows it, so the two monitors guard the same data.
SCENARIO(forward_races_with_entries) {
  const Scoped<Object> old;
  const Scoped<Object> copy;
  Crew crew;
  crew.add(between(1, 3), [&] {
    for (int visits = between(1, 3); visits > 0; --visits) {
      mw_monitor_t* monitor = &old->monitor;
      if (const int error = mw_enter(monitor); error != 0) {
        monitor = mw_forwardee(monitor);
        CHECK(error == ESTALE && monitor == &copy->monitor && mw_enter(monitor) == 0);
      }
      old->data.write();
      CHECK(mw_exit(monitor) == 0);
    }
  });
  int outcome = EBUSY;
  for (int tries = between(1, 6); tries > 0 && outcome == EBUSY; --tries) {
    world::dawdle();
    outcome = mw_forward(&old->monitor, &copy->monitor);
  }
  crew.join();
  CHECK(mw_forwardee(&old->monitor) == (outcome == 0 ? &copy->monitor : nullptr));
  CHECK(mw_destroy(&old->monitor) == 0);
  copy->retire();
}

// Nobody else holds the lock, so neither call has a reason to find it busy.
SCENARIO(forward_races_with_a_try) {
  const Scoped<Object> old;
  const Scoped<Object> copy;
  old->warm_up();
  Crew crew;
  crew.add([&] {
    const Soon soon;
    const int error = one_in(2) ? mw_try_enter(&old->monitor)
                                : mw_enter_until(&old->monitor, soon.clock, &soon.time);
    CHECK(error == ESTALE || (error == 0 && mw_exit(&old->monitor) == 0));
  });
  maybe_dawdle();
  mw_forward(&old->monitor, &copy->monitor);
  crew.join();
  CHECK(mw_destroy(&old->monitor) == 0);
}

// Unlike a collector's copy, the monitor that is moved onto is known to other threads.
SCENARIO(move_races_with_entries) {
  const Scoped<Object> from;
  const Scoped<Object> to;
  const uint32_t hash = mw_hash(&from->monitor);
  Crew crew;
  crew.add(between(1, 2), [&] {
    for (int visits = between(1, 3); visits > 0; --visits) {
      to->visit();
    }
  });
  maybe_dawdle();
  const int outcome = mw_move(&from->monitor, &to->monitor);
  crew.join();
  CHECK(outcome == 0 || outcome == EBUSY);
  CHECK(mw_hash(outcome == 0 ? &to->monitor : &from->monitor) == hash);
  from->retire();
  to->retire();
}

SCENARIO(snapshot_of_a_busy_monitor) {
  constexpr int kUsers = 3;
  const Scoped<Object> object;
  const Scoped<Object> other;  // It may be given the same ObjectMonitor.
  const mw_thread_t onlooker = mw_self();
  Crew crew;
  crew.add(kUsers, [&] {
    for (int visits = between(1, 2); visits > 0 && object->enter_somehow(); --visits) {
      CHECK(one_in(2) ? object->wait_briefly() != EPERM : mw_notify(&object->monitor) == 0);
      object->exit();
    }
  });
  Crew strangers;
  const Scoped<mw_thread_t> stranger;
  strangers.add([&] {
    shared(*stranger).store(mw_self());
    other->enter();
    CHECK(other->wait_briefly() == ETIMEDOUT);
    other->exit();
  });
  for (int looks = between(1, 5); looks > 0; --looks) {
    maybe_dawdle();
    mw_snapshot_t seen;
    std::array<mw_thread_t, kUsers> threads{};
    const int error = mw_snapshot(&object->monitor, &seen, threads.data(), threads.size());
    CHECK((error == 0 || error == EAGAIN) && seen.depth == (seen.owner != 0 ? 1 : 0));
    for (const mw_thread_t thread :
         std::span(threads).first(seen.cxq + seen.entry_list + seen.wait_set)) {
      CHECK(thread != seen.owner && thread != onlooker && thread != shared(*stranger).load());
      CHECK(std::ranges::count(threads, thread) == 1);
    }
  }
  crew.join();
  strangers.join();
  object->retire();
  other->retire();
}

}  // namespace
}  // namespace mw::test
