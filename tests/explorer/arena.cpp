#include "tests/explorer/arena.hpp"

#include <sys/mman.h>

#include <cstring>
#include <utility>

#include "arch/port.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {
namespace {

constexpr uintptr_t kArena = uintptr_t{1} << 36;
constexpr size_t kRoundSize = size_t{1} << 20;  // At its start; the rest is the runtime's pools.
constexpr size_t kArenaSize = size_t{1} << 28;

size_t g_used_for_round = 0;
size_t g_used_for_good = kRoundSize;

char* arena() {
  static void* const start = mmap(reinterpret_cast<void*>(kArena), kArenaSize,
                                  PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reinterpret_cast<uintptr_t>(start) != kArena) {
    world::fail("the arena's address is taken");
  }
  return static_cast<char*>(start);
}

void* carve(size_t& used, size_t size, size_t limit) {
  char* memory = arena() + used;
  used += (size + kCacheLine - 1) / kCacheLine * kCacheLine;
  if (used > limit) {
    world::fail("the arena is full");
  }
  return memory;
}

size_t offset_of(const void* address) { return reinterpret_cast<uintptr_t>(address) - kArena; }

}  // namespace

void* allocate_for_round(size_t size) {
  carve(g_used_for_round, kCacheLine * world::choose(16), kRoundSize);  // Varies the home slots.
  return carve(g_used_for_round, size, kRoundSize);
}

void* allocate_for_good(size_t size) { return carve(g_used_for_good, size, kArenaSize); }

void reset_arena() { std::memset(arena(), 0, std::exchange(g_used_for_round, 0)); }

bool is_in_arena(const void* address) { return offset_of(address) < kArenaSize; }

bool is_in_a_pool(const void* address) {
  return is_in_arena(address) && offset_of(address) >= kRoundSize;
}

}  // namespace mw::sim
