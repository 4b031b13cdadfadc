#include "futex/numa.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>

#include "arch/port.hpp"

namespace mw {
namespace {

// For a process that can map no more. It costs address space only, until it is needed.
constexpr size_t kReserveChunks = 32;
alignas(kCacheLine) char g_reserve[kReserveChunks][kChunkSize];
size_t g_reserve_used = 0;

}  // namespace

int current_cpu() {
  const int saved = errno;
  const int cpu = sched_getcpu();
  errno = saved;
  return cpu < 0 ? 0 : cpu;
}

Node current_node() {
  const int saved = errno;
  unsigned node = 0;
  getcpu(nullptr, &node);
  errno = saved;
  return static_cast<Node>(node % kMaxNodes);
}

void* allocate_chunk(Node /*node*/) {
  const long address = system_call(SYS_mmap, 0, kChunkSize, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address > 0) {
    return reinterpret_cast<void*>(address);
  }
  const size_t index = shared(g_reserve_used).fetch_add(1);
  return index < kReserveChunks ? g_reserve[index] : nullptr;
}

}  // namespace mw
