// Where the caller runs, and memory near it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "arch/port.hpp"
#include "futex/memory.hpp"
#include "futex/node.hpp"

namespace mw {

inline constexpr size_t kChunkSize = size_t{64} * 1024;

// The kernel's list of the nodes that have CPUs, and its account of this process.
struct NumaFiles {
  const char* nodes = "/sys/devices/system/node/has_cpu";
  const char* status = "/proc/self/status";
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

int current_cpu();

// The kernel's number for the caller's node, or 0 on a machine with only one.
Node current_node();

// Chunks that were set aside on a node, and for a process that can map no more. Each may return
// null.
void* take_bound_chunk(Node node);
void* take_spare_chunk();

// kChunkSize zero bytes that are never unmapped, or null. The caller touches them first.
//
// Thousands of threads can queue up in mmap for want of the same chunk. So each is asked afterwards
// whether it still needs one, and gets null if not.
template <class Needed = std::true_type>
void* allocate_chunk(Node node, Needed still_needed = {}) {
  if (void* bound = take_bound_chunk(node)) {
    return bound;
  }
  void* fresh = map_memory(kChunkSize);
  if (still_needed()) {
    return fresh != nullptr ? fresh : take_spare_chunk();
  }
  if (fresh != nullptr) {
    unmap_memory(fresh, kChunkSize);
  }
  return nullptr;
}

}  // namespace mw
