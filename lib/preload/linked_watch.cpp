// Part of the runtime's own library: it watches for filters and futex calls in a program that is
// only linked to that.
#include <cerrno>

#include "lib/preload/export.hpp"
#include "lib/preload/watched.hpp"
#include "lib/runtime/confinement.hpp"

#ifdef MW_STATIC_LIBRARY
// The linker exports these from a program, as libc has them too. They yield to the program's own.
#define MW_WATCH(name)                                                  \
  __asm__(".weak " #name "\n.set " #name ", mw_internal_watch_" #name); \
  extern "C" long mw_internal_watch_##name
#else
// The names have libc's versions but are not the default, so no program comes to need them.
#define MW_WATCH(name) MW_INTERPOSE_AS(long, linked_##name)
#endif

namespace mw::glibc {
namespace {

Target g_mlockall{"mlockall", {}};
Target g_prctl{"prctl", {}};
Target g_syscall{"syscall", {}};

[[gnu::constructor(101)]] void find_targets() {
  g_mlockall.resolve();
  g_prctl.resolve();
  g_syscall.resolve();
}

// With -static, ours have displaced libc's functions, and there is no next in line.
long call_kernel(long number, long a, long b, long c, long d, long e, long f) {
  constexpr long kLastError = 4095;
  const long result = system_call(number, a, b, c, d, e, f);
  if (result < 0 && result >= -kLastError) {
    errno = static_cast<int>(-result);
    return -1;
  }
  return result;
}

}  // namespace

MW_WATCH(mlockall)(long flags) {
  before_confining_call(SYS_mlockall, flags, 0, 0);
  return has_loader() ? g_mlockall.by(next_in_line)(flags, 0, 0, 0, 0, 0, 0)
                      : call_kernel(SYS_mlockall, flags, 0, 0, 0, 0, 0);
}

MW_WATCH(prctl)(long a, long b, long c, long d, long e) {
  before_confining_call(SYS_prctl, a, b, c);
  return has_loader() ? g_prctl.by(next_in_line)(a, b, c, d, e, 0, 0)
                      : call_kernel(SYS_prctl, a, b, c, d, e, 0);
}

MW_WATCH(syscall)(long number, long a, long b, long c, long d, long e, long f) {
  if (may_confine(number)) [[unlikely]] {
    before_confining_call(number, a, b, c);
  }
  Target::Call* next = has_loader() ? g_syscall.by(next_in_line) : call_kernel;
  if (number == SYS_futex && profile::is_recording()) [[unlikely]] {
    return report_futex_call(next, a, b, c, d, e, f);
  }
  return next(number, a, b, c, d, e, f);
}

}  // namespace mw::glibc
