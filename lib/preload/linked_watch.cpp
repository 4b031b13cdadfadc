// Part of the runtime's own library: it watches for filters and futex calls in a program that is
// only linked to that. The names have libc's versions but are not the default, so no program comes
// to need them.
#include "lib/preload/export.hpp"
#include "lib/preload/watched.hpp"
#include "lib/runtime/confinement.hpp"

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

}  // namespace

MW_INTERPOSE_AS(long, linked_mlockall)(long flags) {
  before_confining_call(SYS_mlockall, flags, 0, 0);
  return g_mlockall.by(next_in_line)(flags, 0, 0, 0, 0, 0, 0);
}

MW_INTERPOSE_AS(long, linked_prctl)(long a, long b, long c, long d, long e) {
  before_confining_call(SYS_prctl, a, b, c);
  return g_prctl.by(next_in_line)(a, b, c, d, e, 0, 0);
}

MW_INTERPOSE_AS(long, linked_syscall)(long number, long a, long b, long c, long d, long e, long f) {
  if (may_confine(number)) [[unlikely]] {
    before_confining_call(number, a, b, c);
  }
  if (number == SYS_futex && profile::is_recording()) [[unlikely]] {
    return report_futex_call(g_syscall.by(next_in_line), a, b, c, d, e, f);
  }
  return g_syscall.by(next_in_line)(number, a, b, c, d, e, f);
}

}  // namespace mw::glibc
