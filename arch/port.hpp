// What the runtime needs from a CPU. The compare-and-swap, which programs inline, is in cas.h.
#pragma once

#include <markword/internal/cas.h>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace mw {
using Nanos = uint64_t;
}

#if defined(__x86_64__) && !defined(MW_INTERNAL_GENERIC_PORT)
#include "arch/x86_64.hpp"
#elif defined(__aarch64__) && !defined(MW_INTERNAL_GENERIC_PORT)
#include "arch/aarch64.hpp"
#else
#include "arch/generic.hpp"
#endif

namespace mw {

template <class P>
concept CpuPort = requires(long n) {
  P::start();  // Learns what this CPU offers. Everything also works before that.
  P::pause();  // A hint that the thread is spinning.
  P::prefetch_for_write(&n);
  { P::cas_name() } -> std::same_as<const char*>;
  // A cheap clock for policy, never for deadlines: its rate is approximate.
  { P::now() } -> std::same_as<Nanos>;
  // The vDSO's name for clock_gettime, or none, and whether the vDSO has getcpu too.
  { P::kVdsoClock } -> std::convertible_to<const char*>;
  { P::kVdsoKnowsCpu } -> std::convertible_to<bool>;
  // Returns -errno on failure, leaves errno alone and is no cancellation point.
  { P::syscall(n, n, n, n, n, n, n) } -> std::same_as<long>;
};

static_assert(CpuPort<Port>);
static_assert(sizeof(void*) == 8, "markword needs a 64-bit CPU");

inline constexpr Nanos kMicrosecond = 1000;
inline constexpr Nanos kMillisecond = 1000 * kMicrosecond;
inline constexpr int kCacheLine = 64;

inline constexpr auto kRelaxed = std::memory_order_relaxed;
inline constexpr auto kAcquire = std::memory_order_acquire;
inline constexpr auto kRelease = std::memory_order_release;

// Every access that can race goes through this. One that names no order is sequentially consistent.
template <class T>
[[gnu::always_inline]] inline std::atomic_ref<T> shared(const T& variable) {
  return std::atomic_ref<T>(const_cast<T&>(variable));
}

// For a hint, which nothing orders: any value that it has ever had is harmless.
template <class T>
[[gnu::always_inline]] inline T load_hint(const T& hint) {
  return shared(hint).load(kRelaxed);
}

template <class T>
[[gnu::always_inline]] inline void store_hint(T& hint, std::type_identity_t<T> value) {
  shared(hint).store(value, kRelaxed);
}

template <class T>
[[gnu::always_inline]] inline bool cas(T& variable, std::type_identity_t<T> expected,
                                       std::type_identity_t<T> desired) {
  return shared(variable).compare_exchange_strong(expected, desired);
}

template <class... Arguments>
[[gnu::always_inline]] inline long system_call(long number, Arguments... arguments) {
  const long a[6] = {(long)arguments...};
  return Port::syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

}  // namespace mw
