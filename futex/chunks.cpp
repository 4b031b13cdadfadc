#include "futex/chunks.hpp"

namespace mw {
namespace {

// Small, since mlockall pins it whether it is used or not.
constexpr size_t kSpareChunks = 4;
alignas(kCacheLine) char g_spare_memory[kSpareChunks * kChunkSize];
constinit Reserve g_spare{g_spare_memory, 0};

// Records for over 1,000 threads. Until a chunk is needed it is inaccessible, and so not pinned.
constexpr size_t kReservedChunks = 48;
Reserve g_reserved;

void* take_reserved_chunk() {
  void* chunk = g_reserved.take(kReservedChunks);
  if (chunk == nullptr ||
      system_call(SYS_mprotect, chunk, kChunkSize, PROT_READ | PROT_WRITE) != 0) {
    return nullptr;
  }
  valgrind::ignore_races_in(chunk, kChunkSize);
  return chunk;
}

}  // namespace

void reserve_address_space() {
  const long address = system_call(SYS_mmap, 0, kReservedChunks * kChunkSize, PROT_NONE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  shared(g_reserved.memory).store(address > 0 ? reinterpret_cast<char*>(address) : nullptr);
}

void* take_spare_chunk(Need need) {
  void* chunk = g_spare.take(kSpareChunks);
  if (chunk != nullptr || need == Need::optional) {
    return chunk;
  }
  chunk = confinement() == Confinement::installed ? map_memory(kChunkSize) : nullptr;
  return chunk != nullptr ? chunk : take_reserved_chunk();
}

}  // namespace mw
