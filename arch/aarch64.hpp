// The AArch64 port. Included by port.hpp.
#pragma once

#include <sys/auxv.h>

namespace mw {

struct Port {
  static constexpr const char* kVdsoClock = "__kernel_clock_gettime";
  static constexpr bool kVdsoKnowsCpu = false;

  static void start() { __atomic_store_n(&mw_internal_has_lse, has_lse(), __ATOMIC_RELAXED); }

  // Most cores ignore YIELD, whereas ISB stalls for about as long as x86's PAUSE.
  static void pause() { __asm__ volatile("isb"); }

  static void prefetch_for_write(const void* line) { __builtin_prefetch(line, 1); }
  static const char* cas_name() { return has_lse() ? "LSE casal" : "LL/SC ldaxr, stlxr"; }

  static Nanos now() {
    uint64_t ticks;
    uint64_t hertz;
    __asm__ volatile("mrs %0, cntvct_el0\n\tmrs %1, cntfrq_el0" : "=r"(ticks), "=r"(hertz));
    return nanos_of(ticks, hertz);
  }

  // Some firmware leaves the frequency at zero. Such boards count at 19 to 100 MHz.
  static constexpr Nanos nanos_of(uint64_t ticks, uint64_t hertz) {
    constexpr uint64_t kSecond = 1'000'000'000;
    hertz = hertz != 0 ? hertz : 40'000'000;
    return ticks / hertz * kSecond + ticks % hertz * kSecond / hertz;
  }

  static long syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
  }

 private:
  static bool has_lse() { return (getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0; }
};

static_assert(Port::nanos_of(1000, 0) > Port::nanos_of(0, 0), "time passes at any frequency");

}  // namespace mw
