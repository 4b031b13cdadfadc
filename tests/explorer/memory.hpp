// Simulated memory. Atomic stores wait in store buffers, plain accesses are checked for data races
// by C++'s rules, and memory that a scenario has released may not be touched.
#pragma once

#include <atomic>

#include "tests/explorer/scheduler.hpp"

namespace mw::sim {

struct Access {
  void* address;
  size_t size;
  const void* site;
  std::memory_order order = std::memory_order_relaxed;
};

// Forgets the last round, and chooses how weakly this one orders stores.
void reset_memory();

// Zero bytes at an address that is the same in every run, since lock records are found by address.
// Only such memory is buffered and checked.
void* allocate_for_round(size_t size);
void* allocate_for_good(size_t size);
void forbid(void* memory, size_t size);

uint64_t atomic_load(const Access& access);
void atomic_store(const Access& access, uint64_t value);

// A read-modify-write is begin_update(), which returns the old value, and one of the other two.
uint64_t begin_update(const Access& access);
void finish_update(const Access& access, uint64_t value);
void abandon_update(const Access& access);

void plain_access(const Access& access, bool writes);

// What `from` has done so far happens before what `to` does next.
void order_threads(const Thread& from, const Thread& to);

void drain_stores(const Thread& thread);
void drain_some_store();
void drain_old_stores();

}  // namespace mw::sim
