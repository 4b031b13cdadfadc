// Where the caller runs, and memory near it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mw {

using Node = uint16_t;
inline constexpr Node kMaxNodes = 1024;  // The kernel's own limit.
inline constexpr size_t kChunkSize = size_t{64} * 1024;

int current_cpu();
Node current_node();

// kChunkSize zero bytes that are never unmapped, or null. The caller touches them first.
void* allocate_chunk(Node node);

}  // namespace mw
