// One build runs on every glibc from 2.28 on. A reference to any of these functions would name a
// later version, and keep the library from loading. So they are defined here, for this library
// alone, and pass their calls on.
//
// Before 2.34 most are in libpthread or libdl, which a program need not have loaded. Each then
// does what is right for a program without them.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>

#include "arch/port.hpp"
#include "futex/cleanup.hpp"
#include "futex/sandbox.hpp"
#include "lib/base/loaded_object.hpp"

#define MW_NEWER_FUNCTIONS(X) \
  X(_dl_find_object)          \
  X(_pthread_cleanup_pop)     \
  X(_pthread_cleanup_push)    \
  X(dlclose)                  \
  X(dlerror)                  \
  X(dlopen)                   \
  X(dlsym)                    \
  X(getcpu)                   \
  X(pthread_getcpuclockid)    \
  X(pthread_testcancel)

namespace mw {
namespace {

struct Newer {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare.
#define MW_DECLARE(name) void* name;
  MW_NEWER_FUNCTIONS(MW_DECLARE)
#undef MW_DECLARE
};

Newer g_newer;
bool g_looked_up = false;

// Threads that get here together store the same addresses.
const Newer& newer() {
  if (!shared(g_looked_up).load(kAcquire)) [[unlikely]] {
#define MW_LOOK_UP(name) shared(g_newer.name).store(find_in_glibc(#name), kRelaxed);
    MW_NEWER_FUNCTIONS(MW_LOOK_UP)
#undef MW_LOOK_UP
    shared(g_looked_up).store(true, kRelease);
  }
  return g_newer;
}

[[gnu::constructor(101)]] void look_up_newer() { newer(); }

// For dl_iterate_phdr, whose lock keeps the list of objects still.
int describe_if_found(dl_phdr_info* object, size_t /*size*/, void* result) {
  auto& found = *static_cast<dl_find_object*>(result);
  char* const wanted = static_cast<char*>(found.dlfo_map_start);
  dl_find_object described{};
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    char* start = reinterpret_cast<char*>(object->dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_GNU_EH_FRAME) {
      described.dlfo_eh_frame = start;
    } else if (segment.p_type == PT_LOAD) {  // They are in the order of their addresses.
      described.dlfo_map_start =
          described.dlfo_map_end == nullptr ? start : described.dlfo_map_start;
      described.dlfo_map_end = start + segment.p_memsz;
    }
  }
  if (wanted < described.dlfo_map_start || wanted >= described.dlfo_map_end) {
    return 0;
  }
  for (const link_map* map = first_object(); map != nullptr; map = map->l_next) {
    if (map->l_addr == object->dlpi_addr) {
      found = described;
      found.dlfo_link_map = const_cast<link_map*>(map);
      return 1;
    }
  }
  return 0;
}

}  // namespace
}  // namespace mw

#define MW_PASS_ON(name, ...)                                            \
  if (void* address = mw::shared(mw::newer().name).load(mw::kRelaxed)) { \
    return reinterpret_cast<decltype(&(name))>(address)(__VA_ARGS__);    \
  }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

int _dl_find_object(void* pc, dl_find_object* result) noexcept {
  MW_PASS_ON(_dl_find_object, pc, result)
  result->dlfo_map_start = pc;
  return dl_iterate_phdr(mw::describe_if_found, result) != 0 ? 0 : -1;
}

void _pthread_cleanup_push(_pthread_cleanup_buffer* buffer, void (*routine)(void*),
                           void* argument) {
  MW_PASS_ON(_pthread_cleanup_push, buffer, routine, argument)
}

void _pthread_cleanup_pop(_pthread_cleanup_buffer* buffer, int execute) {
  MW_PASS_ON(_pthread_cleanup_pop, buffer, execute)
}

void pthread_testcancel() { MW_PASS_ON(pthread_testcancel) }

// Only ever asked about the caller. The kernel names a thread's clock after the thread.
int pthread_getcpuclockid(pthread_t thread, clockid_t* clock) noexcept {
  MW_PASS_ON(pthread_getcpuclockid, thread, clock)
  constexpr int kScheduledTimeOfThread = 6;
  *clock = static_cast<clockid_t>(~mw::optional_call(SYS_gettid) * 8 | kScheduledTimeOfThread);
  return 0;
}

int getcpu(unsigned* cpu, unsigned* node) noexcept {
  MW_PASS_ON(getcpu, cpu, node)
  return mw::optional_call(SYS_getcpu, cpu, node) == 0 ? 0 : -1;
}

void* dlopen(const char* file, int mode) noexcept {
  MW_PASS_ON(dlopen, file, mode)
  return nullptr;
}

void* dlsym(void* library, const char* name) noexcept {
  MW_PASS_ON(dlsym, library, name)
  return nullptr;
}

int dlclose(void* library) noexcept {
  MW_PASS_ON(dlclose, library)
  return 0;
}

char* dlerror() noexcept {
  MW_PASS_ON(dlerror)
  return nullptr;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
