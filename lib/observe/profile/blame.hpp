// How much waiting a lock's holder has caused: the time that all the parked threads together have
// waited since the previous holder was blamed.
#pragma once

#include "lib/observe/profile/arena.hpp"

namespace mw::profile {

// With n threads parked, the sum of all waits so far is n * now + offset. One word holds both, the
// offset in microseconds above the count, and only differences of that sum are used.
class Blame {
 public:
  void add_waiter(Nanos since) { shared(word_).fetch_add(1 - scaled(since)); }

  void remove_waiter(Nanos now) {
    const uint64_t word = shared(word_) += scaled(now) - 1;
    if ((word & kCount) == 0) {
      shared(blamed_).store(word);  // The time that it took to wake up is no later holder's fault.
    }
  }

  [[nodiscard]] bool has_waiters() const { return (load_hint(word_) & kCount) != 0; }

  Nanos take(Nanos now) {
    const uint64_t word = shared(word_).load();
    const uint64_t sum = (word & kCount) * scaled(now) + (word & ~kCount);
    const auto growth = static_cast<int64_t>(sum - shared(blamed_).exchange(sum));
    return growth > 0 ? (growth >> kCountBits) * kMicrosecond : 0;  // Readings of the clock race.
  }

  // For a new session. Writes only where it must, so as to copy no page for nothing.
  void forget() {
    if ((shared(word_).load() | shared(blamed_).load()) != 0) {
      shared(word_).store(0);
      shared(blamed_).store(0);
    }
  }

 private:
  static constexpr int kCountBits = 16;
  static constexpr uint64_t kCount = (1 << kCountBits) - 1;

  static uint64_t scaled(Nanos time) { return time / kMicrosecond << kCountBits; }

  uint64_t word_;
  uint64_t blamed_;
};

inline constexpr int kBlameBits = 14;  // Two locks that share a slot can be blamed for each other.

// Never unmapped, so that a hint may be read from it without a WindowPass.
inline constinit Blame* g_blames = nullptr;

inline bool are_blames_mapped() { return load_hint(g_blames) != nullptr; }

inline bool map_blames() {
  if (!are_blames_mapped()) {
    store_hint(g_blames, reinterpret_cast<Blame*>(map_private(sizeof(Blame) << kBlameBits)));
  }
  return are_blames_mapped();
}

inline Blame& blame_of(const void* object) {
  return load_hint(g_blames)[key_of(reinterpret_cast<uintptr_t>(object)) >> (64 - kBlameBits)];
}

inline void forget_blames() {
  std::ranges::for_each(std::span(g_blames, 1 << kBlameBits), &Blame::forget);
}

}  // namespace mw::profile
