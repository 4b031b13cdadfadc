#include "tests/numa/machine.hpp"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <system_error>

namespace mw::test {
namespace {

long checked(long result, const char* call) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), call);
  }
  return result;
}

}  // namespace

thread_local int t_pretended_node = -1;
std::atomic<int> g_getcpu_calls;

MemoryFile::MemoryFile(const std::string& text)
    : descriptor_(checked(memfd_create("text", 0), "memfd_create")),
      path_("/proc/self/fd/" + std::to_string(descriptor_)) {
  checked(write(descriptor_, text.data(), text.size()), "write");
}

MemoryFile::~MemoryFile() { close(descriptor_); }

void pretend_nodes(const std::string& list) {
  start_numa(false, {.nodes = MemoryFile(list + "\n").path()});
}

void move_to_cpu(int cpu) {
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  checked(sched_setaffinity(0, sizeof only, &only), "sched_setaffinity");
}

int node_of_page(const void* address) {
  int node = -1;
  checked(syscall(SYS_move_pages, 0, 1L, &address, nullptr, &node, 0), "move_pages");
  return node;
}

int preferred_node(const void* address) {
  int mode = 0;
  uint64_t nodes[kMaxNodes / 64] = {};
  checked(syscall(SYS_get_mempolicy, &mode, nodes, long{kMaxNodes}, address, long{MPOL_F_ADDR}),
          "get_mempolicy");
  return mode == MPOL_PREFERRED ? std::countr_zero(nodes[0]) : -1;
}

}  // namespace mw::test

// Replaces libc's.
extern "C" int getcpu(unsigned* cpu, unsigned* node) noexcept {
  ++mw::test::g_getcpu_calls;
  if (mw::test::t_pretended_node < 0) {
    return syscall(SYS_getcpu, cpu, node, nullptr);
  }
  *node = mw::test::t_pretended_node;
  return 0;
}
