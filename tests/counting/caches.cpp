#include "tests/counting/caches.hpp"

#include <bitset>
#include <cstring>
#include <unordered_map>

#include "tests/counting/machine.hpp"
#include "tests/explorer/memory.hpp"

namespace mw::counting {
namespace {

constexpr Nanos kHit = 1;
constexpr Nanos kAtomicUpdate = 6;
constexpr Nanos kWithinNode = 50;
constexpr Nanos kBetweenNodes = 150;

// A CPU may run this far ahead of the others while it hits its cache, which saves most switches.
constexpr Nanos kLead = kWithinNode / 2;

using Cpus = std::bitset<kMaxCpus>;

struct Line {
  Cpus holders;
  bool was_written = false;  // If not, it makes no difference when it is read.
  Nanos busy_until = 0;      // It serves one CPU at a time, in the order of asking.
};

std::unordered_map<uintptr_t, Line> g_lines;

// A read is served by the nearest copy, and a write waits for the farthest.
bool crosses_nodes(const Line& line, bool writes) {
  static const auto cpus_of_node = [] {
    std::array<Cpus, kMaxCpus> nodes;
    for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
      nodes[node_of(cpu)].set(cpu);
    }
    return nodes;
  }();
  const Cpus& near = cpus_of_node[node_of(own_cpu())];
  return writes ? (line.holders & ~near).any() : (line.holders & near).none();
}

}  // namespace

void touch(const void* address, bool writes) {
  if (!is_running() || is_private(address)) {
    return;
  }
  work(kHit);
  Line& line = g_lines[reinterpret_cast<uintptr_t>(address) / kCacheLine];
  line.was_written |= writes;
  if (line.was_written) {
    catch_up(kLead);
  }
  ++g_counts.accesses;
  const Cpus self = Cpus().set(own_cpu());
  if ((line.holders & ~self).any() && (writes || (line.holders & self).none())) {
    const Nanos duration = crosses_nodes(line, writes) ? kBetweenNodes : kWithinNode;
    line.busy_until = std::max(line.busy_until, now()) + duration;
    work(line.busy_until - now());
    catch_up();
    ++g_counts.transfers;
    g_counts.transfers_between_nodes += crosses_nodes(line, writes) ? 1 : 0;
  }
  line.holders = writes ? self : line.holders | self;
}

}  // namespace mw::counting

// What the explorer's hooks call. Every access takes effect at once, in one order for all.
namespace mw::sim {
namespace {

uint64_t read(const Access& access, bool to_write) {
  counting::touch(access.address, to_write);
  uint64_t value = 0;
  std::memcpy(&value, access.address, access.size);
  return value;
}

}  // namespace

uint64_t atomic_load(const Access& access) { return read(access, false); }

void atomic_store(const Access& access, uint64_t value) {
  counting::touch(access.address, /*writes=*/true);
  finish_update(access, value);
}

uint64_t begin_update(const Access& access) {
  if (counting::is_running()) {
    counting::work(counting::kAtomicUpdate);
  }
  return read(access, true);
}

void finish_update(const Access& access, uint64_t value) {
  std::memcpy(access.address, &value, access.size);
}

void abandon_update(const Access& /*access*/) {}

void plain_access(const Access& access, bool writes) { counting::touch(access.address, writes); }

}  // namespace mw::sim
