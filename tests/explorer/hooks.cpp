// With -fsanitize=thread the compiler turns every access into a call. The explorer is linked with
// these in place of ThreadSanitizer's library, so the runtime's source needs no hook of its own.
#include "tests/explorer/memory.hpp"

namespace mw::sim {
namespace {

std::memory_order to_order(int order) {
  constexpr int kOrderBits = 0xff;  // g++ keeps flags above them.
  return static_cast<std::memory_order>(order & kOrderBits);
}

template <class T>
Access access_to(T* address, const void* site, int order) {
  return {address, sizeof(T), site, to_order(order)};
}

template <class T, class Change>
T update(const Access& access, Change change) {
  const auto old = static_cast<T>(begin_update(access));
  finish_update(access, static_cast<T>(change(old)));
  return old;
}

template <class T>
T compare_and_swap(Access access, int order_on_failure, T expected, T desired) {
  access.expected = expected;
  access.order_on_failure = to_order(order_on_failure);
  const auto old = static_cast<T>(begin_update(access));
  old == expected ? finish_update(access, desired) : abandon_update(access);
  return old;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define SITE __builtin_return_address(0)

#define UPDATE_HOOK(bits, T, name, result)                            \
  T __tsan_atomic##bits##_##name(T* address, T value, int order) {    \
    return update<T>(access_to(address, SITE, order),                 \
                     [=]([[maybe_unused]] T old) { return result; }); \
  }

#define CAS_HOOK(bits, T, name)                                                                  \
  int __tsan_atomic##bits##_##name(T* address, T* expected, T desired, int order, int failure) { \
    const T wanted = *expected;                                                                  \
    *expected = compare_and_swap(access_to(address, SITE, order), failure, wanted, desired);     \
    return *expected == wanted;                                                                  \
  }

#define ATOMIC_HOOKS(bits, T)                                                                \
  T __tsan_atomic##bits##_load(T* address, int order) {                                      \
    return static_cast<T>(atomic_load(access_to(address, SITE, order)));                     \
  }                                                                                          \
  void __tsan_atomic##bits##_store(T* address, T value, int order) {                         \
    atomic_store(access_to(address, SITE, order), value);                                    \
  }                                                                                          \
  T __tsan_atomic##bits##_compare_exchange_val(T* address, T expected, T desired, int order, \
                                               int failure) {                                \
    return compare_and_swap(access_to(address, SITE, order), failure, expected, desired);    \
  }                                                                                          \
  CAS_HOOK(bits, T, compare_exchange_strong)                                                 \
  CAS_HOOK(bits, T, compare_exchange_weak)                                                   \
  UPDATE_HOOK(bits, T, exchange, value)                                                      \
  UPDATE_HOOK(bits, T, fetch_add, old + value)                                               \
  UPDATE_HOOK(bits, T, fetch_sub, old - value)                                               \
  UPDATE_HOOK(bits, T, fetch_and, (old & value))                                             \
  UPDATE_HOOK(bits, T, fetch_or, old | value)

#define PLAIN_HOOK(name, size, writes) \
  void __tsan_##name##size(void* address) { plain_access({address, size, SITE}, writes); }

#define PLAIN_HOOKS(size)                 \
  PLAIN_HOOK(read, size, false)           \
  PLAIN_HOOK(write, size, true)           \
  PLAIN_HOOK(unaligned_read, size, false) \
  PLAIN_HOOK(unaligned_write, size, true)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

ATOMIC_HOOKS(8, uint8_t)
ATOMIC_HOOKS(16, uint16_t)
ATOMIC_HOOKS(32, uint32_t)
ATOMIC_HOOKS(64, uint64_t)

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)

void __tsan_read_range(void* address, size_t size) { plain_access({address, size, SITE}, false); }
void __tsan_write_range(void* address, size_t size) { plain_access({address, size, SITE}, true); }

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void** /*address*/) {}
void __tsan_vptr_update(void** /*address*/, void* /*value*/) {}
void __tsan_atomic_signal_fence(int /*order*/) {}

}  // extern "C"

}  // namespace mw::sim
