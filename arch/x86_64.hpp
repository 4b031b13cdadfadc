// The x86-64 port. Included by port.hpp.
#pragma once

namespace mw {

struct Port {
  static constexpr const char* kVdsoClock = "__vdso_clock_gettime";
  static constexpr bool kVdsoKnowsCpu = true;

  static void start() {}
  static void pause() { __asm__ volatile("pause"); }
  static void prefetch_for_write(const void* line) {
    __asm__ volatile("prefetchw (%0)" ::"r"(line));
  }
  static const char* cas_name() { return "lock cmpxchg"; }

  // Takes the time-stamp counter to run at 2.67 GHz. Real ones are within a factor of two, and
  // calibrating would cost more than the rest of start-up.
  static Nanos now() { return __builtin_ia32_rdtsc() / 8 * 3; }

  static long syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
  }
};

}  // namespace mw
