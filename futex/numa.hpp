// Where the caller runs, and memory near it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "arch/port.hpp"
#include "futex/memory.hpp"
#include "futex/node.hpp"
#include "futex/status.hpp"

namespace mw {

inline constexpr size_t kChunkSize = size_t{64} * 1024;

// The kernel's list of the nodes that have CPUs, and its account of this process.
struct NumaFiles {
  const char* nodes = "/sys/devices/system/node/has_cpu";
  const char* status = kOwnStatus;
};

// Counts the nodes. If there are several and `bind` is set, also sets memory aside on each, where
// that is safe. Needs a libc that is ready for dlopen. Everything below works before it too.
void start_numa(bool bind, NumaFiles files = {});

enum class Topology : uint8_t { unknown, one_node, several_nodes };
extern Topology g_topology;

// Relaxed, as either answer is harmless.
inline bool has_several_nodes() {
  return shared(g_topology).load(kRelaxed) == Topology::several_nodes;
}

// Both answer 0 if to ask would take a system call that is not allowed.
int current_cpu();

// The kernel's number for the caller's node, or 0 on a machine with only one.
Node current_node();

// Address space that is given out a chunk at a time, and costs no memory until then.
struct Reserve {
  char* memory;
  size_t chunks_used;

  // Unmaps what is left of it.
  void give_up(size_t capacity) {
    char* first = shared(memory).load();
    const size_t used = first != nullptr ? shared(chunks_used).fetch_add(capacity) : capacity;
    if (used < capacity) {
      unmap_memory(first + used * kChunkSize, (capacity - used) * kChunkSize);
    }
  }

  void* take(size_t capacity) {
    char* first = shared(memory).load();
    const size_t index = first != nullptr ? shared(chunks_used).fetch_add(1) : capacity;
    return index < capacity ? first + index * kChunkSize : nullptr;
  }
};

// A chunk that was set aside on the node, or null.
void* take_bound_chunk(Node node);
void give_up_bound_chunks();

}  // namespace mw
