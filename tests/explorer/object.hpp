// A monitor and its data, with the checks that every scenario wants.
#pragma once

#include "tests/explorer/scenario.hpp"

namespace mw::test {

class Object {
 public:
  mw_monitor_t monitor{};
  Guarded data;

  void enter() { CHECK(mw_enter(&monitor) == 0); }
  void exit() { CHECK(mw_exit(&monitor) == 0); }

  bool enter_somehow() {
    const bool entered = lock_somehow(
        &monitor, [](mw_monitor_t* m) { return mw_enter(m); },
        [](mw_monitor_t* m) { return mw_try_enter(m); }, mw_enter_until);
    CHECK(!one_in(4) || mw_holds(&monitor) == entered);
    return entered;
  }

  int wait_briefly() {
    const Soon soon;
    return mw_wait_until(&monitor, soon.clock, &soon.time);
  }

  void visit() {
    if (enter_somehow()) {
      data.write();
      exit();
    }
  }

  void check_hash() {
    const uint32_t hash = mw_hash(&monitor);
    const uint32_t before = shared(hash_).exchange(hash, kRelaxed);
    CHECK(hash != 0 && (before == 0 || before == hash));
  }

  // Leaves it in any state that an idle monitor can have.
  void warm_up() {
    for (int uses = between(0, 3); uses > 0; --uses) {
      enter();
      CHECK(!one_in(8) || wait_briefly() == ETIMEDOUT);
      exit();
    }
    if (one_in(8)) {
      check_hash();
    }
  }

  void retire() {
    CHECK(mw_is_idle(&monitor));
    CHECK(mw_state(&monitor) != MW_INFLATED || !deflates());
    if (shared(hash_).load(kRelaxed) != 0) {
      check_hash();
    }
    CHECK(mw_destroy(&monitor) == 0);
  }

 private:
  uint32_t hash_ = 0;
};

// For scenarios that serve for a TestMutex too.
struct ObjectAsMutex : Object {
  void lock() { enter(); }
  bool lock_somehow() { return enter_somehow(); }
  void unlock() { exit(); }
};

}  // namespace mw::test
