#include "tests/explorer/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <unordered_map>

#include "tests/explorer/trace.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {
namespace {

constexpr uintptr_t kArena = uintptr_t{1} << 36;
constexpr size_t kRoundSize = size_t{1} << 20;  // At its start; the rest is the runtime's pools.
constexpr size_t kArenaSize = size_t{1} << 28;
constexpr Nanos kStoreLifetime = kMillisecond;
constexpr uint32_t kScanLength = 5;

// For each thread, how many of its releases happen before some point.
struct VectorClock : std::array<uint32_t, kMaxThreads> {
  void join(const VectorClock& other) {
    std::ranges::transform(*this, other, begin(), std::ranges::max);
  }
};

struct Store {
  Access access;
  uint64_t value;
  VectorClock released;
  Nanos at;
};

struct Location {
  VectorClock released;  // By the atomic value that it has now.
  bool stored_to;
  VectorClock plain_reads;
  VectorClock plain_writes;
  std::array<const void*, kMaxThreads> plain_sites;
};

struct Memory {
  uint32_t drain_odds;   // For each step. 0 makes every store visible at once.
  bool stores_overtake;  // As on AArch64 and not on x86, unless they are releases.
  std::array<VectorClock, kMaxThreads> clocks{};
  std::array<std::vector<Store>, kMaxThreads> buffers{};
  std::array<uint32_t, kMaxThreads> idle_loads{};  // In a row.
  std::unordered_map<const void*, Location> locations{};
  std::vector<Access> forbidden{};
  size_t used = 0;
};

Memory g_memory;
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

bool in_arena(const Access& access) {
  return reinterpret_cast<uintptr_t>(access.address) - kArena < kArenaSize;
}

bool overlap(const Access& one, const Access& other) {
  return one.address < static_cast<char*>(other.address) + other.size &&
         other.address < static_cast<char*>(one.address) + one.size;
}

void check_allowed(const Access& access) {
  for (const Access& range : g_memory.forbidden) {
    if (overlap(access, range)) {
      world::fail("access to memory that has been freed, at " + source_of(access.site));
    }
  }
}

uint64_t read(const Access& access) {
  uint64_t value = 0;
  std::memcpy(&value, access.address, access.size);
  return value;
}

void write(const Access& access, uint64_t value) {
  std::memcpy(access.address, &value, access.size);
}

static_assert(std::endian::native == std::endian::little);

// What a load gets from a store that is still in its own thread's buffer, and may differ in size.
uint64_t with_bytes_of(const Store& store, const Access& load, uint64_t value) {
  const auto offset = static_cast<char*>(store.access.address) - static_cast<char*>(load.address);
  std::array<char, 3 * sizeof value> bytes{};
  std::memcpy(&bytes[sizeof value], &value, load.size);
  std::memcpy(&bytes[sizeof value + offset], &store.value, store.access.size);
  std::memcpy(&value, &bytes[sizeof value], load.size);
  return value;
}

VectorClock& own_clock() { return g_memory.clocks[g_running->index]; }
std::vector<Store>& own_buffer() { return g_memory.buffers[g_running->index]; }

void acquire(const Access& access) {
  if (access.order != kRelaxed && access.order != kRelease) {
    own_clock().join(g_memory.locations[access.address].released);
  }
}

VectorClock release(const Access& access) {
  if (access.order == kRelaxed || access.order == kAcquire) {
    return {};
  }
  const VectorClock released = own_clock();
  ++own_clock()[g_running->index];
  return released;
}

void commit(std::vector<Store>& buffer, size_t index) {
  const Store& store = buffer[index];
  check_allowed(store.access);
  write(store.access, store.value);
  g_memory.locations[store.access.address].released = store.released;
  buffer.erase(buffer.begin() + index);
}

void drain_through(const Access& access) {
  const auto overlaps = [&](const Store& store) { return overlap(store.access, access); };
  while (std::ranges::any_of(own_buffer(), overlaps)) {
    commit(own_buffer(), 0);
  }
}

// Switching at every counter and option, and all through a scan of idle records, would only thin
// out the switches that matter.
bool matters(const Access& access, bool writes) {
  const bool live = writes || g_memory.locations[access.address].stored_to;
  if (!in_arena(access)) {
    return live && access.order != kRelaxed;
  }
  uint32_t& idle_loads = g_memory.idle_loads[g_running->index];
  idle_loads = live || access.address < arena() + kRoundSize ? 0 : idle_loads + 1;
  return idle_loads < kScanLength;
}

bool begin(const Access& access, bool writes) {
  const bool noticed = matters(access, writes);
  if (noticed) {
    switch_point(access.site);
  }
  check_allowed(access);
  g_memory.locations[access.address].stored_to |= writes;
  return noticed;
}

void check_ordered(const Access& access, const Location& location, const VectorClock& earlier) {
  for (int other = 0; other < kMaxThreads; ++other) {
    if (earlier[other] > own_clock()[other]) {
      world::fail("data race between " + source_of(location.plain_sites[other]) + " and " +
                  source_of(access.site));
    }
  }
}

}  // namespace

void reset_memory() {
  std::memset(arena(), 0, g_memory.used);
  g_memory = {.drain_odds = std::array{0U, 2U, 16U, 256U}[world::choose(4)],
              .stores_overtake = one_in(2)};
  for (int thread = 0; thread < kMaxThreads; ++thread) {
    g_memory.clocks[thread][thread] = 1;
  }
}

void* allocate_for_round(size_t size) {
  carve(g_memory.used, kCacheLine * world::choose(16), kRoundSize);  // Varies the home slots.
  return carve(g_memory.used, size, kRoundSize);
}

void* allocate_for_good(size_t size) { return carve(g_used_for_good, size, kArenaSize); }

void forbid(void* memory, size_t size) {
  const Access range{memory, size, nullptr};
  drain_through(range);
  g_memory.forbidden.push_back(range);
}

uint64_t atomic_load(const Access& access) {
  if (g_running == nullptr) {
    return read(access);
  }
  const bool noticed = begin(access, false);
  uint64_t value = read(access);
  bool forwarded = false;
  for (const Store& store : own_buffer()) {
    if (overlap(store.access, access)) {
      value = with_bytes_of(store, access, value);
      forwarded |= store.access.address == access.address;
    }
  }
  if (!forwarded) {
    acquire(access);
  }
  if (noticed) {
    record("load", access.site, access.address, value);
  }
  return value;
}

void atomic_store(const Access& access, uint64_t value) {
  if (g_running == nullptr) {
    return write(access, value);
  }
  begin(access, true);
  record("store", access.site, access.address, value);
  own_buffer().push_back({access, value, release(access), now()});
  if (g_memory.drain_odds == 0 || access.order == std::memory_order_seq_cst || !in_arena(access)) {
    drain_stores(*g_running);
  }
}

uint64_t begin_update(const Access& access) {
  if (g_running != nullptr) {
    begin(access, true);
    drain_stores(*g_running);
  }
  return read(access);
}

void finish_update(const Access& access, uint64_t value) {
  write(access, value);
  if (g_running != nullptr) {
    record("update", access.site, access.address, value);
    acquire(access);
    g_memory.locations[access.address].released.join(release(access));
  }
}

void abandon_update(const Access& access) {
  if (g_running != nullptr) {
    record("mismatch", access.site, access.address, read(access));
    acquire(access);
  }
}

// Accesses conflict only if they begin at the same address.
void plain_access(const Access& access, bool writes) {
  if (!in_arena(access) || g_running == nullptr) {
    return;
  }
  check_allowed(access);
  drain_through(access);
  Location& location = g_memory.locations[access.address];
  check_ordered(access, location, location.plain_writes);
  if (writes) {
    check_ordered(access, location, location.plain_reads);
  }
  const int self = g_running->index;
  (writes ? location.plain_writes : location.plain_reads)[self] = own_clock()[self];
  location.plain_sites[self] = access.site;
}

void order_threads(const Thread& from, const Thread& to) {
  drain_stores(from);
  g_memory.clocks[to.index].join(g_memory.clocks[from.index]);
  ++g_memory.clocks[from.index][from.index];
}

void drain_stores(const Thread& thread) {
  for (auto& buffer = g_memory.buffers[thread.index]; !buffer.empty();) {
    commit(buffer, 0);
  }
}

void drain_some_store() {
  for (auto& buffer : std::span(g_memory.buffers.data(), threads().size())) {
    if (buffer.empty() || !one_in(g_memory.drain_odds)) {
      continue;
    }
    const size_t index = g_memory.stores_overtake ? world::choose(buffer.size()) : 0;
    const Access& chosen = buffer[index].access;
    const bool may_overtake =
        chosen.order == kRelaxed &&
        std::none_of(buffer.begin(), buffer.begin() + index,
                     [&](const Store& earlier) { return overlap(earlier.access, chosen); });
    commit(buffer, may_overtake ? index : 0);
  }
}

void drain_old_stores() {
  for (auto& buffer : std::span(g_memory.buffers.data(), threads().size())) {
    while (!buffer.empty() && now() - buffer.front().at > kStoreLifetime) {
      commit(buffer, 0);
    }
  }
}

}  // namespace mw::sim
