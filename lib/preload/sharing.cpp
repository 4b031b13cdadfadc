#include "lib/preload/sharing.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "lib/bias/bias.hpp"
#include "lib/bias/shared_memory.hpp"
#include "lib/preload/export.hpp"
#include "lib/preload/left_to_glibc.hpp"
#include "lib/preload/ready.hpp"
#include "lib/preload/watched.hpp"
#include "lib/runtime/confinement.hpp"

namespace mw::glibc {
namespace {

Target g_clone{"clone", {}};
Target g_mlockall{"mlockall", {}};
Target g_mmap{"mmap", {}};
Target g_mmap64{"mmap64", {}};
Target g_mremap{"mremap", {}};
Target g_prctl{"prctl", {}};
Target g_shmat{"shmat", {}};
Target g_syscall{"syscall", {}};

// A mapping at a chosen address can replace a biased mutex by a shared copy of it.
void note(long start, long length, bool replaces) {
  note_shared_memory(reinterpret_cast<const void*>(start), length);
  if (replaces) {
    withdraw_all_tokens();
  }
}

// Takes the first four arguments of the system call, and returns its result.
long watch(long number, long a, long b, long c, long d, long result) {
  if (result == -1) {
    return result;
  }
  if (number == SYS_mmap && (d & MAP_SHARED) != 0) {
    note(result, b, (d & MAP_FIXED) != 0);
  } else if (number == SYS_mremap && may_be_shared(reinterpret_cast<const void*>(a))) {
    note(result, c, (d & MREMAP_FIXED) != 0);
  } else if (number == SYS_shmat) {
    note(result, -1, (c & SHM_REMAP) != 0);  // To learn its size would take another call.
  }
  return result;
}

template <Target& Function, long Number, Route Way>
long call(long a, long b, long c, long d, long e, long f) {
  return watch(Number, a, b, c, d, Function.by(Way)(a, b, c, d, e, f, 0));
}

// Any other call is a jump, which leaves no frame of ours under a call such as clone.
template <Route Way>
long call_by_number(long number, long a, long b, long c, long d, long e, long f) {
  if (may_confine(number)) [[unlikely]] {
    before_confining_call(number, a, b, c);
  }
  if (number == SYS_futex && reports_waits()) [[unlikely]] {
    return report_futex_call(g_syscall.by(Way), a, b, c, d, e, f);
  }
  if (number != SYS_mmap && number != SYS_mremap && number != SYS_shmat) [[likely]] {
    return g_syscall.by(Way)(number, a, b, c, d, e, f);
  }
  return watch(number, a, b, c, d, g_syscall.by(Way)(number, a, b, c, d, e, f));
}

template <Target& Function, long Number, Route Way>
long call_confining(long a, long b, long c, long d, long e) {
  before_confining_call(Number, a, b, c);
  return Function.by(Way)(a, b, c, d, e, 0, 0);
}

// A task that runs beside its creator on the same thread pointer would share its token and its
// lock records as well.
template <Route Way>
long call_clone(long a, long b, long flags, long d, long e, long f, long g) {
  if ((flags & (CLONE_VM | CLONE_SETTLS | CLONE_VFORK)) == CLONE_VM) {
    never_be_ready();
    end_all_biases();
  }
  return g_clone.by(Way)(a, b, flags, d, e, f, g);
}

}  // namespace

void find_watched_functions() {
  for (Target* target :
       {&g_clone, &g_mlockall, &g_mmap, &g_mmap64, &g_mremap, &g_prctl, &g_shmat, &g_syscall}) {
    target->resolve();
  }
}

std::array<WatchedFunction, 8> watched_functions() {
  const auto address = [](auto* function) { return reinterpret_cast<const void*>(function); };
  return {{
      {g_clone.name, address(call_clone<straight_to_glibc>)},
      {g_mlockall.name, address(call_confining<g_mlockall, SYS_mlockall, straight_to_glibc>)},
      {g_mmap.name, address(call<g_mmap, SYS_mmap, straight_to_glibc>)},
      {g_mmap64.name, address(call<g_mmap64, SYS_mmap, straight_to_glibc>)},
      {g_mremap.name, address(call<g_mremap, SYS_mremap, straight_to_glibc>)},
      {g_prctl.name, address(call_confining<g_prctl, SYS_prctl, straight_to_glibc>)},
      {g_shmat.name, address(call<g_shmat, SYS_shmat, straight_to_glibc>)},
      {g_syscall.name, address(call_by_number<straight_to_glibc>)},
  }};
}

MW_INTERPOSE_AS(long, clone)(long a, long b, long flags, long d, long e, long f, long g) {
  return call_clone<next_in_line>(a, b, flags, d, e, f, g);
}

MW_INTERPOSE_AS(long, mlockall)(long flags) {
  return call_confining<g_mlockall, SYS_mlockall, next_in_line>(flags, 0, 0, 0, 0);
}

MW_INTERPOSE_AS(long, mmap)(long a, long b, long c, long d, long e, long f) {
  return call<g_mmap, SYS_mmap, next_in_line>(a, b, c, d, e, f);
}

MW_INTERPOSE_AS(long, mmap64)(long a, long b, long c, long d, long e, long f) {
  return call<g_mmap64, SYS_mmap, next_in_line>(a, b, c, d, e, f);
}

MW_INTERPOSE_AS(long, mremap)(long a, long b, long c, long d, long e) {
  return call<g_mremap, SYS_mremap, next_in_line>(a, b, c, d, e, 0);
}

MW_INTERPOSE_AS(long, prctl)(long a, long b, long c, long d, long e) {
  return call_confining<g_prctl, SYS_prctl, next_in_line>(a, b, c, d, e);
}

MW_INTERPOSE_AS(long, shmat)(long a, long b, long c) {
  return call<g_shmat, SYS_shmat, next_in_line>(a, b, c, 0, 0, 0);
}

MW_INTERPOSE_AS(long, syscall)(long number, long a, long b, long c, long d, long e, long f) {
  return call_by_number<next_in_line>(number, a, b, c, d, e, f);
}

}  // namespace mw::glibc
