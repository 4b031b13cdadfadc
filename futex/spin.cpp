#include "futex/spin.hpp"

#include "futex/numa.hpp"

namespace mw {
namespace {

constexpr Nanos kMemory = 100 * kMillisecond;

// Hints, so all relaxed: a wrong one costs a spin or a park. Written at most twice per kMemory.
struct alignas(kCacheLine) {
  int last_cpu = -1;
  Nanos changed_at = 0;
} g_activity;

}  // namespace

bool other_cpus_are_active() {
  const int cpu = current_cpu();
  const Nanos now = Port::now();
  const Nanos age = now - shared(g_activity.changed_at).load(kRelaxed);
  if (age < kMemory / 2) {
    return true;
  }
  const int last_cpu = shared(g_activity.last_cpu).load(kRelaxed);
  if (last_cpu == cpu) {
    return age < kMemory;
  }
  shared(g_activity.last_cpu).store(cpu, kRelaxed);
  if (last_cpu >= 0) {
    shared(g_activity.changed_at).store(now, kRelaxed);
  }
  return true;
}

}  // namespace mw
