#include "futex/numa.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "futex/clock.hpp"
#include "futex/libnuma.hpp"
#include "futex/memory.hpp"
#include "futex/sandbox.hpp"

namespace mw {
namespace {

// Room for about 60,000 waiters on each node. Beyond that, first touch places them.
constexpr size_t kBoundChunks = 64;
Reserve g_bound[kMaxNodes];

// The start of a file, as a string. Empty if it cannot be read.
std::array<char, 4096> read_text(const char* path) {
  std::array<char, 4096> text{};
  const long file = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    system_call(SYS_read, file, text.data(), text.size() - 1);
    system_call(SYS_close, file);
  }
  return text;
}

// The list is in the kernel's form: "0-3,8".
template <class Visit>
void for_each_node(const char* list, Visit visit) {
  for (char* end = nullptr; *list >= '0' && *list <= '9'; list = *end == ',' ? end + 1 : end) {
    const unsigned long first = strtoul(list, &end, 10);
    const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
    for (unsigned long node = first; node <= last && node < kMaxNodes; ++node) {
      visit(static_cast<Node>(node));
    }
  }
}

// Fails for a node that has no memory, or none that the cpuset allows.
void reserve_on(Node node, const Libnuma& libnuma) {
  constexpr size_t kSize = kBoundChunks * kChunkSize;
  char* memory = map_memory(kSize);
  if (memory == nullptr) {
    return;
  }
  if (libnuma.prefer(node, memory, kSize)) {
    system_call(SYS_madvise, memory, kSize, MADV_NOHUGEPAGE);  // Or one waiter would cost 2 MiB.
    shared(g_bound[node].memory).store(memory);
  } else {
    unmap_memory(memory, kSize);
  }
}

struct Place {
  unsigned cpu = 0;
  unsigned node = 0;
};

// libc asks the vDSO where that can answer, and otherwise the kernel. Before glibc 2.31 it crashes
// on the way until its constructor has run.
template <class Ask>
Place find_place(Ask ask_libc) {
  Place place;
  const int saved = errno;
  if (shared(g_topology).load(kRelaxed) == Topology::unknown) {
    optional_call(SYS_getcpu, &place.cpu, &place.node);
  } else {
    std::optional<Permit> permit;
    if ((Port::kVdsoKnowsCpu && has_vdso()) || permit.emplace()) {
      ask_libc(place);
    }
  }
  errno = saved;
  return place;
}

}  // namespace

constinit Topology g_topology = Topology::unknown;

void start_numa(bool bind, NumaFiles files) {
  const int saved = errno;
  const auto nodes = read_text(files.nodes);
  int count = 0;
  for_each_node(nodes.data(), [&](Node) { ++count; });
  shared(g_topology).store(count > 1 ? Topology::several_nodes : Topology::one_node);

  // Hardened services are killed for a memory-policy call, and loading libnuma makes some. A filter
  // can arrive at any time, so this is the only chance.
  if (count > 1 && bind && read_status(files.status, "Seccomp", 10) == 0) {
    if (const Libnuma libnuma; libnuma.is_loaded()) {
      for_each_node(nodes.data(), [&](Node node) { reserve_on(node, libnuma); });
    }
  }
  errno = saved;
}

int current_cpu() {
  const auto ask = [](Place& place) { place.cpu = std::max(sched_getcpu(), 0); };
  return static_cast<int>(find_place(ask).cpu);
}

Node current_node() {
  if (shared(g_topology).load(kRelaxed) == Topology::one_node) {
    return 0;
  }
  const auto ask = [](Place& place) { getcpu(nullptr, &place.node); };
  return static_cast<Node>(find_place(ask).node % kMaxNodes);
}

void* take_bound_chunk(Node node) { return g_bound[node].take(kBoundChunks); }

void give_up_bound_chunks() {
  for (Reserve& reserve : g_bound) {
    reserve.give_up(kBoundChunks);
  }
}

}  // namespace mw
