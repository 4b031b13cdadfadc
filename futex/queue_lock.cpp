#include "futex/queue_lock.hpp"

#include "futex/fork.hpp"
#include "futex/futex.hpp"

namespace mw {
namespace {

constexpr int kSpins = 32;  // It is held for a few list operations.

uint32_t held_in_this_process() { return fork_generation() << 1; }

}  // namespace

bool QueueLock::try_lock() {
  const uint32_t held = held_in_this_process();
  uint32_t seen = 0;
  return shared(word_).compare_exchange_strong(seen, held) ||
         ((seen & ~kContended) != held && cas(word_, seen, held));
}

bool QueueLock::try_lock_briefly() {
  for (int spins = 0; spins < kSpins; ++spins) {
    if (try_lock()) {
      return true;
    }
    Port::pause();
  }
  return false;
}

void QueueLock::lock() {
  if (try_lock_briefly()) {
    return;
  }
  const uint32_t held = held_in_this_process();
  while ((shared(word_).exchange(held | kContended) & ~kContended) == held) {
    futex::wait(&word_, held | kContended);
  }
}

void QueueLock::unlock() {
  if ((shared(word_).exchange(0) & kContended) != 0) {  // The last access.
    futex::wake(&word_);
  }
}

}  // namespace mw
