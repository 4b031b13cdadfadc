#include "futex/chunks.hpp"

namespace mw {
namespace {

// Small, since mlockall pins it whether it is used or not.
constexpr size_t kSpareChunks = 4;
alignas(kCacheLine) char g_spare_memory[kSpareChunks * kChunkSize];
constinit Reserve g_spare{g_spare_memory, 0};

// Records for over 1,000 threads.
constexpr size_t kReservedChunks = 48;
Reserve g_reserved;

}  // namespace

void reserve_address_space() {
  shared(g_reserved.memory).store(map_memory(kReservedChunks * kChunkSize));
}

void give_up_reserves() {
  if (const Permit permit(Confinement::inherited); permit) {
    g_reserved.give_up(kReservedChunks);
    give_up_bound_chunks();
  }
}

void* take_spare_chunk(Need need) {
  void* chunk = g_spare.take(kSpareChunks);
  if (chunk != nullptr || need == Need::optional) {
    return chunk;
  }
  chunk = confinement() == Confinement::installed ? map_memory(kChunkSize) : nullptr;
  const bool may_use_reserve =
      need == Need::essential || shared(g_reserved.chunks_used).load() < kReservedChunks / 2;
  return chunk == nullptr && may_use_reserve ? g_reserved.take(kReservedChunks) : chunk;
}

}  // namespace mw
