// Monitors and the standard library's locks. Unoptimised, each call goes through several wrappers.
#include <markword/markword.hpp>
#include <mutex>
#include <new>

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

void collide(markword::Monitor& outer, markword::Monitor& inner) {
  const std::lock_guard outer_hold(outer);
  meet();
  const std::lock_guard inner_hold(inner);
}
SCENE(deadlock_of_monitors) {
  start([] { collide(culprit_left, culprit_right); });
  collide(culprit_right, culprit_left);
}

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
