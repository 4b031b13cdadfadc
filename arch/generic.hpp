// The port for other CPUs and for ThreadSanitizer, on libc alone. Included by port.hpp.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace mw {

struct Port {
  static constexpr const char* kVdsoClock = "";
  static constexpr bool kVdsoKnowsCpu = false;

  static void start() {}
  static void pause() { std::atomic_signal_fence(std::memory_order_seq_cst); }
  static void prefetch_for_write(const void* line) { __builtin_prefetch(line, 1); }
  static const char* cas_name() { return "compiler builtin"; }

  static Nanos now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<Nanos>(time.tv_sec) * 1'000'000'000 + static_cast<Nanos>(time.tv_nsec);
  }

  static long syscall(long number, long a, long b, long c, long d, long e, long f) {
    const int saved = errno;
    const long result = ::syscall(number, a, b, c, d, e, f);
    const long outcome = result == -1 ? -errno : result;
    errno = saved;
    return outcome;
  }
};

}  // namespace mw
