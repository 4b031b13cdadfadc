#include "futex/numa.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "futex/libnuma.hpp"
#include "futex/memory.hpp"

namespace mw {
namespace {

// Address space that is given out a chunk at a time, and costs no memory until then.
struct Reserve {
  char* memory;
  size_t chunks_used;

  void* take(size_t capacity) {
    char* first = shared(memory).load();
    const size_t index = first != nullptr ? shared(chunks_used).fetch_add(1) : capacity;
    return index < capacity ? first + index * kChunkSize : nullptr;
  }
};

// Room for about 60,000 waiters on each node. Beyond that, first touch places them.
constexpr size_t kBoundChunks = 64;
Reserve g_bound[kMaxNodes];

// For a process that can map no more.
constexpr size_t kSpareChunks = 32;
alignas(kCacheLine) char g_spare_memory[kSpareChunks * kChunkSize];
constinit Reserve g_spare{g_spare_memory, 0};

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

// Asks a file, because a filter may just as well kill on the prctl that would tell.
bool is_free_of_seccomp(const char* status) {
  return strstr(read_text(status).data(), "\nSeccomp:\t0\n") != nullptr;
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

// Before glibc 2.31, a call that goes through the vDSO crashes until libc's constructor has run.
bool libc_may_be_unready() { return shared(g_topology).load(kRelaxed) == Topology::unknown; }

auto ask_kernel_for_place() {
  struct {
    unsigned cpu = 0;
    unsigned node = 0;
  } place;
  system_call(SYS_getcpu, &place.cpu, &place.node);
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
  if (count > 1 && bind && is_free_of_seccomp(files.status)) {
    if (const Libnuma libnuma; libnuma.is_loaded()) {
      for_each_node(nodes.data(), [&](Node node) { reserve_on(node, libnuma); });
    }
  }
  errno = saved;
}

int current_cpu() {
  if (libc_may_be_unready()) {
    return static_cast<int>(ask_kernel_for_place().cpu);
  }
  const int saved = errno;
  const int cpu = sched_getcpu();
  errno = saved;
  return cpu < 0 ? 0 : cpu;
}

Node current_node() {
  if (shared(g_topology).load(kRelaxed) == Topology::one_node) {
    return 0;
  }
  unsigned node = 0;
  if (libc_may_be_unready()) {
    node = ask_kernel_for_place().node;
  } else {
    const int saved = errno;
    getcpu(nullptr, &node);
    errno = saved;
  }
  return static_cast<Node>(node % kMaxNodes);
}

void* take_bound_chunk(Node node) { return g_bound[node].take(kBoundChunks); }

void* take_spare_chunk() { return g_spare.take(kSpareChunks); }

}  // namespace mw
