#include "tests/explorer/memory.hpp"

#include <cstring>
#include <unordered_map>

#include "tests/explorer/arena.hpp"
#include "tests/explorer/history.hpp"
#include "tests/explorer/promise.hpp"
#include "tests/explorer/races.hpp"
#include "tests/explorer/trace.hpp"
#include "tests/explorer/weakening.hpp"
#include "tests/explorer/world.hpp"

extern "C" const char __executable_start[];
extern "C" const char _end[];

namespace mw::sim {
namespace {

constexpr uint32_t kScanLength = 5;
constexpr uint32_t kMostPlainAccesses = 10'000'000;
constexpr size_t kCellSize = sizeof(uint64_t);

struct Cell {
  explicit Cell(uint64_t* memory) : history(memory) {}

  History history;
  RaceDetector races;
};

// An atomic access that has its place, and has yet to be performed.
struct Step {
  Cell* cell;
  Operation operation;
  History::Place place;
  bool noticed;
};

struct Memory {
  uint32_t early_in_eight;  // How many accesses try for an earlier place. 0 makes the round
                            // sequentially consistent.
  std::array<View, kMaxThreads> views{};
  Overtakings overtakings{};
  std::array<uint32_t, kMaxThreads> idle_loads{};  // In a row.
  std::unordered_map<uintptr_t, Cell> cells{};
  std::vector<Access> forbidden{};
  uint32_t plain_accesses = 0;
  Step step{};  // The running thread's. No other runs between begin() and finish().
};

Memory g_memory;

View& own_view() { return g_memory.views[g_running->index]; }

size_t offset_in_cell(const Access& access) {
  return reinterpret_cast<uintptr_t>(access.address) % kCellSize;
}

uint8_t bytes_of(const Access& access) {
  return ((1U << access.size) - 1) << offset_in_cell(access);
}

Cell& cell_of(const Access& access) {
  const uintptr_t start = reinterpret_cast<uintptr_t>(access.address) - offset_in_cell(access);
  return g_memory.cells.try_emplace(start, reinterpret_cast<uint64_t*>(start)).first->second;
}

uint64_t value_at(const Access& access, const Cell& cell, History::Place place) {
  const uint64_t value = cell.history.value_at(place, bytes_of(access));
  return value >> 8 * offset_in_cell(access) & UINT64_MAX >> 8 * (kCellSize - access.size);
}

// Stacks and thread-local variables change hands unseen, so their old values mean nothing.
bool may_reorder(const Access& access) {
  return g_memory.early_in_eight != 0 &&
         (is_in_arena(access.address) ||
          (access.address >= __executable_start && access.address < _end));
}

void check_allowed(const Access& access) {
  for (const Access& range : g_memory.forbidden) {
    if (access.overlaps(range)) {
      world::fail("access to memory that has been freed, at " + source_of(access.site));
    }
  }
}

void check_for_race(const Access& access, Cell& cell, bool writes, bool is_plain) {
  const VectorClock& happened = own_view().happened;
  cell.races.check(
      {happened.latest(g_running->index), access.site, bytes_of(access), writes, is_plain},
      happened);
}

// Switching at every counter and option, and all through a scan of idle records, would only thin
// out the switches that matter.
bool matters(const Access& access, const Cell& cell, bool writes) {
  const bool live = writes || cell.history.has_store_to(bytes_of(access));
  if (!is_in_arena(access.address)) {
    return live && access.order != kRelaxed;
  }
  uint32_t& idle_loads = g_memory.idle_loads[g_running->index];
  idle_loads = live || !is_in_a_pool(access.address) ? 0 : idle_loads + 1;
  return idle_loads < kScanLength;
}

Access as_weakened(Access access) {
  access.order = weakened(access.site, access.order);
  return access;
}

// A compare-and-swap that does not find what it expects is a load.
Operation operation_at(History::Place place, const Access& access, const Cell& cell, bool reads,
                       bool writes) {
  const bool fails = access.expected && *access.expected != value_at(access, cell, place);
  return {bytes_of(access), reads, writes && !fails,
          weakened(access.site, fails ? access.order_on_failure : access.order)};
}

// Returns the value at the place that it has chosen.
uint64_t begin(const Access& access, bool reads, bool writes) {
  Cell& cell = cell_of(access);
  const bool noticed = matters(access, cell, writes);
  if (noticed && !runs_alone()) {
    switch_point(access.site);
  }
  check_allowed(access);
  count_for_census(access.site, reads, writes, access.order);
  const History& history = cell.history;
  const auto step_at = [&](History::Place place) {
    return Step{&cell, operation_at(place, access, cell, reads, writes), place, noticed};
  };
  const bool reorders = history.has_store_to(bytes_of(access)) && may_reorder(access) &&
                        world::choose(8) < g_memory.early_in_eight;
  Step& step = g_memory.step;
  step = step_at(reorders ? history.choose_earlier_place(bytes_of(access), own_view())
                          : history.last_place());
  if (!history.allows(step.place, step.operation, own_view(), g_memory.overtakings)) {
    step = step_at(history.last_place());
  }
  return value_at(access, cell, step.place);
}

void finish(const char* action, const Access& access, uint64_t value) {
  const auto [cell, operation, place, noticed] = g_memory.step;
  if (const bool early = place != cell->history.last_place(); noticed || early) {
    record(action, access.site, access.address, value, early);
  }
  if (is_in_arena(access.address)) {
    check_for_race(access, *cell, operation.writes, /*is_plain=*/false);
  }
  cell->history.perform(place, operation, value << 8 * offset_in_cell(access), own_view(),
                        g_memory.overtakings);
}

uint64_t read(const Access& access) {
  uint64_t value = 0;
  std::memcpy(&value, access.address, access.size);
  return value;
}

void write(const Access& access, uint64_t value) {
  std::memcpy(access.address, &value, access.size);
}

}  // namespace

void reset_memory() {
  g_memory = {.early_in_eight = std::array{0U, 1U, 4U, 7U}[world::choose(4)]};
  for (int thread = 0; thread < kMaxThreads; ++thread) {
    g_memory.views[thread].happened.tick(thread);
  }
}

void forbid(void* memory, size_t size, const void* site) {
  plain_access({memory, size, site}, /*writes=*/true);
  g_memory.forbidden.push_back({memory, size, site});
}

uint64_t atomic_load(const Access& access) {
  if (g_running == nullptr) {
    return read(access);
  }
  before_load(as_weakened(access));
  const uint64_t value = begin(access, /*reads=*/true, /*writes=*/false);
  finish("load", access, value);
  return value;
}

void atomic_store(const Access& access, uint64_t value) {
  if (g_running == nullptr) {
    return write(access, value);
  }
  if (!before_store(access, value, as_weakened(access).order == kRelaxed && may_reorder(access))) {
    begin(access, /*reads=*/false, /*writes=*/true);
    finish("store", access, value);
  }
}

uint64_t begin_update(const Access& access) {
  if (g_running == nullptr) {
    return read(access);
  }
  before_other_access(as_weakened(access));
  return begin(access, /*reads=*/true, /*writes=*/true);
}

void finish_update(const Access& access, uint64_t value) {
  g_running != nullptr ? finish("update", access, value) : write(access, value);
}

void abandon_update(const Access& access) {
  if (g_running != nullptr) {
    finish("mismatch", access, value_at(access, *g_memory.step.cell, g_memory.step.place));
  }
}

void plain_access(const Access& access, bool writes) {
  if (!is_in_arena(access.address) || g_running == nullptr) {
    return;
  }
  if (++g_memory.plain_accesses > kMostPlainAccesses) {
    world::fail("a thread runs for ever, at " + source_of(access.site));
  }
  before_other_access(access);
  check_allowed(access);
  char* const end = static_cast<char*>(access.address) + access.size;
  for (Access part = access; part.address < end;) {
    char* const first = static_cast<char*>(part.address);
    part.size = std::min<size_t>(end - first, kCellSize - offset_in_cell(part));
    Cell& cell = cell_of(part);
    check_for_race(part, cell, writes, /*is_plain=*/true);
    if (writes) {
      cell.history.forget(bytes_of(part));
    }
    part.address = first + part.size;
  }
}

uint32_t load_latest(uint32_t* word, const void* site) {
  const Access access{word, sizeof *word, site};
  check_allowed(access);
  History& history = cell_of(access).history;
  history.perform(history.last_place(), {bytes_of(access), true, false, kRelaxed}, 0, own_view(),
                  g_memory.overtakings);
  return *word;
}

void order_threads(const Thread& from, const Thread& to) {
  discard_speculation();
  g_memory.views[to.index].join(g_memory.views[from.index]);
  g_memory.views[from.index].happened.tick(from.index);
}

// The other threads learn nothing of one another, since their fences are not ordered.
void fence_all_threads(const void* site) {
  const View before = own_view().across_fence();
  own_view().happened.tick(g_running->index);
  for (size_t other = 0; other < threads().size(); ++other) {
    switch_point(site);
    record("fence", site, nullptr, other);
    discard_speculation();  // No store passes a fence, wherever that interrupts its thread.
    View& theirs = g_memory.views[other];
    theirs.join(before);
    own_view().join(theirs.across_fence());
    theirs.happened.tick(static_cast<int>(other));
  }
}

}  // namespace mw::sim
