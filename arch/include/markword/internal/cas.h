/* Chooses this CPU's compare-and-swap. Not for direct use.
 *
 * Each port defines mw_internal_cas(word, expected, desired), which returns whether it swapped.
 * A swap is sequentially consistent. A failure orders nothing. */
#ifndef MARKWORD_INTERNAL_CAS_H
#define MARKWORD_INTERNAL_CAS_H

#include <stdbool.h>
#include <stdint.h>

#define MW_INTERNAL_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define MW_INTERNAL_INLINE inline __attribute__((always_inline))
#define MW_INTERNAL_CAST(type, value) static_cast<type>(value)
#define MW_INTERNAL_ADDRESS(pointer) reinterpret_cast<uintptr_t>(pointer)
#else
#define MW_INTERNAL_INLINE static inline __attribute__((always_inline))
#define MW_INTERNAL_CAST(type, value) ((type)(value))
#define MW_INTERNAL_ADDRESS(pointer) ((uintptr_t)(pointer))
#endif

#if defined(__x86_64__) && !defined(MW_INTERNAL_GENERIC_PORT)
#include <markword/internal/cas_x86_64.h>
#elif defined(__aarch64__) && !defined(MW_INTERNAL_GENERIC_PORT)
#include <markword/internal/cas_aarch64.h>
#else
#include <markword/internal/cas_generic.h>
#endif

#endif
