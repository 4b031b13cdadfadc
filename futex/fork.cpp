// Two things reveal a fork. The kernel wipes a page, even for _Fork and before any fork handler
// runs; and our own handler does the same, because qemu-user only pretends to.
#include "futex/fork.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/port.hpp"
#include "futex/memory.hpp"
#include "futex/sandbox.hpp"

namespace mw {
namespace {

uint32_t g_unwiped = 1;
uint32_t* g_current = &g_unwiped;  // Points at 0 in a child that has not noticed yet.
uint32_t g_inherited = 1;
uint32_t g_at_fork = 0;
bool g_kernel_wipes = false;

uint32_t& current() { return *__atomic_load_n(&g_current, __ATOMIC_ACQUIRE); }

void before_fork() { shared(g_at_fork).store(fork_generation()); }

// An earlier handler may have moved the generation on, and started threads that rely on it.
void wipe_in_child() { cas(current(), shared(g_at_fork).load(), 0); }

}  // namespace

uint32_t fork_generation() {
  if (const uint32_t known = shared(current()).load(kRelaxed); known != 0) [[likely]] {
    return known;  // It changes only while the process has one thread.
  }
  cas(current(), 0, shared(g_inherited).load() + 1);
  const uint32_t generation = shared(current()).load();
  shared(g_inherited).store(generation);
  return generation;
}

bool forks_can_be_missed() { return !shared(g_kernel_wipes).load(); }

void watch_forks(void (*in_child)()) {
  if (char* page = map_memory(sizeof(uint32_t))) {
    shared(g_kernel_wipes)
        .store(optional_call(SYS_madvise, page, sizeof(uint32_t), MADV_WIPEONFORK) == 0);
    auto* wiped = reinterpret_cast<uint32_t*>(page);
    *wiped = fork_generation();
    shared(g_current).store(wiped, kRelease);  // Pairs with current().
  }
  pthread_atfork(before_fork, nullptr, wipe_in_child);
  pthread_atfork(nullptr, nullptr, in_child);
}

}  // namespace mw
