// The linked read-write lock and its data, with the checks that every scenario wants.
#pragma once

#include "tests/explorer/scenario.hpp"

namespace mw::test {

struct TestOwnedRwLock {
  mw_rwlock_t lock = MW_RWLOCK_INIT;
  Guarded data;

  TestOwnedRwLock() {
    for (int reads = between(0, 3); reads > 0; --reads) {  // Perhaps enough for a bias.
      CHECK(mw_read_lock(&lock) == 0 && mw_read_unlock(&lock) == 0);
    }
  }

  void read() {
    if (!lock_somehow(&lock, mw_read_lock, mw_try_read_lock, mw_read_lock_until)) {
      return;
    }
    data.read();
    if (one_in(3)) {  // Even if a writer has come meanwhile.
      CHECK(one_of({mw_read_lock, mw_try_read_lock})(&lock) == 0);
      data.read();
      CHECK(mw_read_unlock(&lock) == 0);
    }
    CHECK(!one_in(8) || mw_write_lock(&lock) == EDEADLK);
    CHECK(mw_read_unlock(&lock) == 0);
  }

  void write() {
    if (lock_somehow(&lock, mw_write_lock, mw_try_write_lock, mw_write_lock_until)) {
      data.write();
      CHECK(!one_in(8) || mw_read_lock(&lock) == EDEADLK);
      CHECK(mw_write_unlock(&lock) == 0);
    }
  }

  void visit() {
    for (int visits = between(1, 3); visits > 0; --visits) {
      one_in(2) ? write() : read();
    }
    CHECK(one_of({mw_read_unlock, mw_write_unlock})(&lock) == EPERM);
  }

  void retire() {
    CHECK(mw_rwlock_destroy(&lock) == 0);
    CHECK(mw_try_read_lock(&lock) == 0 && mw_read_unlock(&lock) == 0);
    CHECK(mw_try_write_lock(&lock) == 0 && mw_write_unlock(&lock) == 0);
  }
};

}  // namespace mw::test
