// Simulated memory. Atomic accesses are weakly ordered, as history.hpp and promise.hpp tell. In the
// arena, data races are found too, and memory that a scenario has released may not be touched.
#pragma once

#include <atomic>
#include <optional>

#include "tests/explorer/scheduler.hpp"

namespace mw::sim {

struct Access {
  void* address;
  size_t size;
  const void* site;
  std::memory_order order = std::memory_order_relaxed;

  // Of a compare-and-swap.
  std::optional<uint64_t> expected = std::nullopt;
  std::memory_order order_on_failure = std::memory_order_relaxed;

  [[nodiscard]] bool overlaps(const Access& other) const {
    return address < static_cast<char*>(other.address) + other.size &&
           other.address < static_cast<char*>(address) + size;
  }
};

// Forgets the last round, and chooses how often this one's accesses go out of order.
void reset_memory();

// Every earlier access must happen before this, and no later one is allowed.
void forbid(void* memory, size_t size, const void* site);

uint64_t atomic_load(const Access& access);
void atomic_store(const Access& access, uint64_t value);

// A read-modify-write is begin_update(), which returns the old value, and one of the other two.
uint64_t begin_update(const Access& access);
void finish_update(const Access& access, uint64_t value);
void abandon_update(const Access& access);

void plain_access(const Access& access, bool writes);

// How the kernel reads a futex: it gets the latest value, and orders nothing.
uint32_t load_latest(uint32_t* word, const void* site);

// What `from` has done so far happens before what `to` does next.
void order_threads(const Thread& from, const Thread& to);

// membarrier: each other thread runs a full fence, at some moment between two of the caller's.
// That orders atomic accesses only. The runtime may have to do with a long wait instead, so plain
// data needs a release and an acquire all the same.
void fence_all_threads(const void* site);

}  // namespace mw::sim
