// While a mutex has waiters, its word points into their ring, with flags in the low byte. Each
// waiter starts with a pointer to the next, and has its futex a little further on.
#include "tools/markword/dump/abseil.hpp"

namespace mw::dump {
namespace {

constexpr uintptr_t kFlags = 0xff;
constexpr uintptr_t kHasWaiters = 0x04;
constexpr uintptr_t kWaiterSize = 512;
constexpr size_t kInnermostWords = 128;  // Some of abseil's frames have saved `this` there.

uintptr_t word_at(const Process& process, uintptr_t address) {
  return process.read(reinterpret_cast<const uintptr_t*>(address)).value_or(0);
}

}  // namespace

// Empty if it is no ring.
const std::set<uintptr_t>& AbseilMutexes::ring_through(uintptr_t waiter) {
  const auto [known, is_new] = rings_.try_emplace(waiter);
  if (is_new) {
    uintptr_t next = waiter;
    while (next != 0 && (next & kFlags) == 0 && known->second.insert(next).second) {
      next = word_at(process_, next);
    }
    if (next != waiter) {
      known->second.clear();
    }
  }
  return known->second;
}

uintptr_t AbseilMutexes::wanted_by(const Sleeper& call) {
  const uintptr_t futex = call.arguments[0];
  for (size_t i = 0; i < kInnermostWords; ++i) {
    const uintptr_t mutex = word_at(process_, call.sp + i * sizeof(uintptr_t));
    const uintptr_t word = mutex % alignof(uintptr_t) == 0 ? word_at(process_, mutex) : 0;
    if ((word & kHasWaiters) != 0) {
      const std::set<uintptr_t>& ring = ring_through(word & ~kFlags);
      if (ring.upper_bound(futex - kWaiterSize) != ring.upper_bound(futex)) {
        return mutex;
      }
    }
  }
  return 0;
}

}  // namespace mw::dump
