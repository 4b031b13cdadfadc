// Monitors and the standard library's locks. Unoptimised, each call goes through several wrappers.
#include <markword/uring.h>

#include <markword/markword.hpp>
#include <mutex>
#include <new>
#include <shared_mutex>

#include "scene.h"

namespace {

markword::Monitor culprit_left, culprit_right;
std::mutex culprit_first, culprit_second;

void nest(auto& outer, auto& inner) {
  const std::lock_guard outer_hold(outer);
  const std::lock_guard inner_hold(inner);
}

void rightwards() { nest(culprit_left, culprit_right); }
void leftwards() { nest(culprit_right, culprit_left); }

SCENE(inverted_monitors) { IN_TURN(rightwards, leftwards); }

SCENE(inverted_monitor_and_mutex) {
  IN_TURN([] { nest(culprit_left, culprit_first); }, [] { nest(culprit_first, culprit_left); });
}

void enter_left_again() {
  const std::lock_guard outer(culprit_left);
  leftwards();
}
SCENE(clean_monitor_entered_again) { IN_TURN(enter_left_again, rightwards); }

mw_monitor_t culprit_plain[2];

void nest_plain() {
  OK(mw_enter(&culprit_plain[actor % 2]));
  OK(mw_enter(&culprit_plain[1 - actor % 2]));
  OK(mw_exit(&culprit_plain[1 - actor % 2]));
  OK(mw_exit(&culprit_plain[actor % 2]));
}

void zero_and_nest_plain() {
  explicit_bzero(culprit_plain, sizeof culprit_plain);
  nest_plain();
}
SCENE(clean_monitors_zeroed) { run_in_each(2, zero_and_nest_plain); }
SCENE(inverted_monitors_after_zeroing) { IN_TURN(nest_plain, zero_and_nest_plain, nest_plain); }

void wait_holding_both(int waited) {
  const timespec limit = after_ms(CLOCK_MONOTONIC, 1);
  OK(mw_enter(&culprit_plain[0]));
  OK(mw_enter(&culprit_plain[1]));
  CHECK_EQ(mw_wait_until(&culprit_plain[waited], CLOCK_MONOTONIC, &limit), ETIMEDOUT);
  OK(mw_exit(&culprit_plain[1]));
  OK(mw_exit(&culprit_plain[0]));
}

void notify_holding_both() {
  OK(mw_enter(&culprit_plain[0]));
  OK(mw_enter(&culprit_plain[1]));
  OK(mw_notify(&culprit_plain[1]));
  OK(mw_exit(&culprit_plain[1]));
  OK(mw_exit(&culprit_plain[0]));
}

// Each of these rewrites the word, which must not come to look new.
SCENE(inverted_monitors_after_bias) {
  IN_TURN(
      [] {
        for (int i = 0; i < 100000; ++i) {
          nest_plain();
        }
      },
      nest_plain);
}
SCENE(inverted_monitors_after_a_wait) {
  IN_TURN([] { wait_holding_both(1); }, nest_plain);
}
SCENE(inverted_monitors_after_hash_and_age) {
  IN_TURN(
      [] {
        for (int i = 0; i < 100000; ++i) {
          nest_plain();
        }
      },
      [] {
        for (mw_monitor_t& monitor : culprit_plain) {
          CHECK(mw_hash(&monitor) != 0 && mw_set_age(&monitor, 3) == 0 && mw_is_idle(&monitor));
        }
        nest_plain();
      });
}

SCENE(inverted_through_a_monitor_wait) {
  IN_TURN(nest_plain, [] { wait_holding_both(0); });
}
SCENE(wait_holding_a_nested_monitor) {
  IN_TURN([] { wait_holding_both(1); }, notify_holding_both);
}

SCENE(foreign_unlock_of_a_monitor) { CHECK_EQ(mw_exit(culprit_plain), EPERM); }

SCENE(exit_holding_a_monitor) {
  finish(start([] { OK(mw_enter(culprit_plain)); }));
}

SCENE(destroy_held_monitor) {
  OK(mw_enter(culprit_plain));
  CHECK_EQ(mw_destroy(culprit_plain), EBUSY);
}

void collide(auto& outer, auto& inner) {
  const std::lock_guard outer_hold(outer);
  meet();
  const std::lock_guard inner_hold(inner);
}
SCENE(deadlock_of_monitors) {
  start([] { collide(culprit_left, culprit_right); });
  collide(culprit_right, culprit_left);
}

// ---- Conditions and await ----

markword::Condition condition;
constexpr std::chrono::milliseconds kMoment{1};

void holding_both(Step* step) {
  const std::lock_guard outer(culprit_left);
  const std::lock_guard inner(culprit_right);
  step();
}

bool never() { return false; }

SCENE(inverted_through_a_condition) {
  IN_TURN(rightwards,
          [] { holding_both([] { condition.wait_for(culprit_left, kMoment, never); }); });
}
SCENE(inverted_through_await) {
  IN_TURN(rightwards, [] { holding_both([] { (void)culprit_left.await_for(kMoment, never); }); });
}
SCENE(clean_await_on_the_inner_monitor) {
  IN_TURN(rightwards, [] { holding_both([] { (void)culprit_right.await_for(kMoment, never); }); });
}

void wait_on_the_inner() {
  holding_both([] { condition.wait_for(culprit_right, kMoment, never); });
}
SCENE(wait_holding_on_a_condition) {
  IN_TURN(wait_on_the_inner, [] { holding_both([] { condition.notify_one(); }); });
}
SCENE(clean_other_condition_is_notified) {
  IN_TURN(wait_on_the_inner, [] { holding_both([] { culprit_right.notify_one(); }); });
}

// The thread that leaves the monitor runs the predicate, and must not be left holding anything.
SCENE(clean_await_is_met) {
  static bool is_ready = false;
  culprit_left.lock();
  const pthread_t thread = start([] {
    for (const bool value : {false, false, true}) {
      const std::lock_guard hold(culprit_left);
      is_ready = value;
    }
  });
  culprit_left.await([] { return is_ready; });
  culprit_left.unlock();
  finish(thread);
}

// To run the predicate, the exit from the outer monitor takes nothing while it holds the inner.
SCENE(clean_exit_past_an_awaiter) {
  static bool is_ready = false;
  culprit_left.lock();
  const pthread_t thread = start([] {
    culprit_left.lock();
    const std::lock_guard inner(culprit_right);
    is_ready = true;
    culprit_left.unlock();
  });
  culprit_left.await([] { return is_ready; });
  culprit_left.unlock();
  finish(thread);
}

SCENE(deadlock_of_an_await) {
  start([] { meet(), rightwards(); });
  holding_both([] { meet(), culprit_right.await(never); });
}

// ---- An event loop, whose wait ends one hold and begins another ----

void nest_after_a_request() {
  io_uring ring{};
  if (io_uring_queue_init(8, &ring, 0) != 0) {
    fputs("cannot set up io_uring\n", stderr);
    _exit(77);
  }
  mw_uring_t* loop = nullptr;
  OK(mw_uring_create(&loop, &ring, 0));
  const std::lock_guard outer(culprit_left);
  const timespec past{};
  CHECK_EQ(mw_uring_wait_until(loop, culprit_left.native_handle(), CLOCK_MONOTONIC, &past, 1),
           EINPROGRESS);
  mw_uring_completion_t done{};
  OK(mw_uring_next(loop, &done));
  const std::lock_guard inner(culprit_right);
}

SCENE(inverted_after_a_request) { IN_TURN(nest_after_a_request, leftwards); }

// ---- Objects that are locked by address ----

struct Account {
  std::mutex first_member;
} culprit_accounts[2];
Account* accounts = culprit_accounts;

void transfer() {
  const auto from = markword::synchronized(&accounts[actor]);
  const auto to = markword::synchronized(&accounts[1 - actor]);
}

SCENE(inverted_objects) { run_in_each(2, transfer); }

SCENE(doubtful_objects_on_the_heap) {
  accounts = new Account[2];
  run_in_each(2, transfer);
}

SCENE(clean_objects_destroyed_in_between) {
  run_in_each(2, [] {
    transfer();
    mw_monitor_t* monitor = nullptr;
    OK(mw_attach(accounts, &monitor));
    OK(mw_destroy(monitor));
    OK(mw_detach(monitor));
  });
}

SCENE(inverted_object_and_its_first_member) {
  run_in_each(2, [] {
    const markword::MonitorOf whole(accounts);
    actor == 0 ? nest(whole, accounts->first_member) : nest(accounts->first_member, whole);
  });
}

SCENE(deadlock_of_objects_on_the_heap) {
  static Step* const meet_halfway = [] {
    const auto from = markword::synchronized(&accounts[actor]);
    meet();
    const auto to = markword::synchronized(&accounts[1 - actor]);
  };
  accounts = new Account[2];
  start([] { actor = 1, meet_halfway(); });
  meet_halfway();
}

// ---- The read-write lock, which lets only a reader that has it already pass a writer ----

markword::SharedMutex culprit_table;

void read_then_enter() {
  const std::shared_lock reading(culprit_table);
  const std::lock_guard hold(culprit_left);
}

void enter_then_read() {
  const std::lock_guard hold(culprit_left);
  const std::shared_lock reading(culprit_table);
}

void read_twice() {
  const std::shared_lock outer(culprit_table);
  const std::shared_lock inner(culprit_table);
}

void write_table() { const std::lock_guard writing(culprit_table); }

SCENE(inverted_linked_reader_against_writer) {
  IN_TURN(read_then_enter, [] { nest(culprit_left, culprit_table); });
}
SCENE(inverted_linked_readers_behind_a_writer) {
  IN_TURN(read_then_enter, enter_then_read, write_table);
}
SCENE(clean_linked_readers_with_no_writer) { IN_TURN(read_then_enter, enter_then_read); }
SCENE(clean_linked_recursive_read) { IN_TURN(read_twice, write_table); }
SCENE(clean_linked_rwlock_constructed_again) {
  IN_TURN(read_then_enter, [] {
    new (&culprit_table) markword::SharedMutex;
    nest(culprit_left, culprit_table);
  });
}

SCENE(clean_lock_both) {
  static markword::Synchronized<int, markword::SharedMutex> values[2];
  run_in_each(2, [] { const auto both = markword::lock_both(values[actor], values[1 - actor]); });
}

// The hold stays, so the right unlock is no second finding.
SCENE(foreign_unlock_in_the_wrong_mode) {
  static mw_rwlock_t culprit_lock;
  OK(mw_write_lock(&culprit_lock));
  CHECK_EQ(mw_read_unlock(&culprit_lock), EPERM);
  OK(mw_write_unlock(&culprit_lock));
}

SCENE(deadlock_on_a_linked_rwlock) {
  start([] { collide(culprit_table, culprit_left); });
  collide(culprit_left, culprit_table);
}

// ---- The standard library ----

SCENE(clean_scoped_lock) {
  IN_TURN([] { const std::scoped_lock both(culprit_first, culprit_second); },
          [] { const std::scoped_lock both(culprit_second, culprit_first); });
}

void construct_and_nest() {
  new (&culprit_first) std::mutex;
  actor == 0 ? nest(culprit_first, culprit_second) : nest(culprit_second, culprit_first);
}
SCENE(clean_std_mutex_constructed_again) { run_in_each(2, construct_and_nest); }

// The function that took the outer lock has returned by the time that the order is made.
std::unique_lock<std::mutex> begin_update() {
  return std::unique_lock(culprit_first);  // Line: takes the outer
}

void finish_update() {
  const std::lock_guard hold(culprit_second);  // Line: takes the inner
}

void update() {
  char beyond_the_trail[1000];
  explicit_bzero(beyond_the_trail, sizeof beyond_the_trail);
  const auto hold = begin_update();  // Line: calls for the outer
  finish_update();                   // Line: calls for the inner
}

void serve() {
  OK(pthread_setname_np(pthread_self(), "server\x1b[2J"));
  update();  // Line: calls for both
}

SCENE(inverted_std_mutexes) {
  IN_TURN(serve, [] { nest(culprit_second, culprit_first); });
}

}  // namespace
