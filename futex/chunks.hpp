// Where the runtime's tables get their memory.
#pragma once

#include <type_traits>

#include "futex/memory.hpp"
#include "futex/numa.hpp"
#include "futex/sandbox.hpp"

namespace mw {

enum class Need : uint8_t {
  optional,   // The caller can do without, as every pthread lock must.
  wanted,     // As essential, but the caller can fail, so it leaves half of the reserve alone.
  essential,  // A monitor cannot, so in the end it maps memory whatever filter is in force.
};

// For a process that uses monitors: sets address space aside, against the day that there is none.
void reserve_address_space();

// For a process that is about to pin all that it has mapped.
void give_up_reserves();

// For a process that can map no more, or had better not. May return null.
void* take_spare_chunk(Need need);

// kChunkSize zero bytes that are never unmapped, or null. The caller touches them first.
//
// Thousands of threads can queue up in mmap for want of the same chunk. So each is asked afterwards
// whether it still needs one, and gets null if not.
template <class Needed = std::true_type>
void* allocate_chunk(Node node, Need need = Need::essential, Needed still_needed = {}) {
  if (void* bound = take_bound_chunk(node)) {
    return bound;
  }
  const Permit permit(Confinement::inherited);
  void* fresh = permit ? map_memory(kChunkSize) : nullptr;
  if (still_needed()) {
    return fresh != nullptr ? fresh : take_spare_chunk(need);
  }
  if (fresh != nullptr) {
    unmap_memory(fresh, kChunkSize);
  }
  return nullptr;
}

}  // namespace mw
