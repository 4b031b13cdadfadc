// What a lock word carries for its object: the identity hash and the age.
#pragma once

#include "lib/monitor/lock.hpp"

namespace mw {

// 0 only if the lock is marked. Waits for no other thread, wherever that is stopped.
uint32_t identity_hash(ThreadRecord& self, Lock lock);

// False if the lock is marked.
bool set_age(Lock lock, unsigned age);

}  // namespace mw
