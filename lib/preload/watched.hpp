// A function of libc whose calls are watched, and passed on unchanged.
#pragma once

#include "arch/port.hpp"
#include "lib/base/loaded_object.hpp"
#include "lib/observe/glibc_waits.hpp"

namespace mw::glibc {

// Other libraries wrap these functions too. So our exported one calls the next in line, and only
// the one that stands in libc's own table calls libc's.
enum Route : uint8_t { next_in_line, straight_to_glibc };

struct Target {
  // Each takes up to seven integers or pointers, and returns one.
  using Call = long(long, long, long, long, long, long, long);

  const char* name;
  void* addresses[2];  // Need no order: every thread finds the same ones.

  void resolve() {
    void* next = find_next_in_line(name);
    shared(addresses[straight_to_glibc]).store(find_in_glibc(name), kRelaxed);
    shared(addresses[next_in_line]).store(next != nullptr ? next : find_in_glibc(name), kRelaxed);
  }

  Call* by(Route route) {
    if (shared(addresses[route]).load(kRelaxed) == nullptr) [[unlikely]] {
      resolve();  // A constructor has run before ours.
    }
    return reinterpret_cast<Call*>(shared(addresses[route]).load(kRelaxed));
  }
};

// Out of line, so that its caller's other calls stay jumps.
[[gnu::noinline]] inline long report_futex_call(Target::Call* syscall, long a, long b, long c,
                                                long d, long e, long f) {
  return events::call_futex({syscall, a, b, c, {d, e, f}});
}

}  // namespace mw::glibc
