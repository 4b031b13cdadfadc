/* Compare-and-swap for AArch64, with and without the Large System Extensions. Included by cas.h. */
#ifndef MARKWORD_INTERNAL_CAS_AARCH64_H
#define MARKWORD_INTERNAL_CAS_AARCH64_H

#ifdef __cplusplus
extern "C" {
#endif

/* False until the runtime has started. The two kinds of CAS may be mixed on one word. */
MW_INTERNAL_API extern bool mw_internal_has_lse;

#ifdef __cplusplus
}
#endif

MW_INTERNAL_INLINE bool mw_internal_cas_lse(uint64_t* word, uint64_t expected, uint64_t desired) {
  uint64_t seen = expected;
  __asm__ volatile(
      ".arch_extension lse\n\t"
      "casal %[seen], %[desired], %[word]"
      : [seen] "+r"(seen), [word] "+Q"(*word)
      : [desired] "r"(desired)
      : "memory");
  return seen == expected;
}

MW_INTERNAL_INLINE bool mw_internal_cas_llsc(uint64_t* word, uint64_t expected, uint64_t desired) {
  uint64_t seen;
  uint32_t interrupted;
  __asm__ volatile(
      "1: ldaxr %[seen], %[word]\n\t"
      "cmp %[seen], %[expected]\n\t"
      "b.ne 2f\n\t"
      "stlxr %w[interrupted], %[desired], %[word]\n\t"
      "cbnz %w[interrupted], 1b\n"
      "2:"
      : [seen] "=&r"(seen), [interrupted] "=&r"(interrupted), [word] "+Q"(*word)
      : [expected] "r"(expected), [desired] "r"(desired)
      : "cc", "memory");
  return seen == expected;
}

MW_INTERNAL_INLINE bool mw_internal_cas(uint64_t* word, uint64_t expected, uint64_t desired) {
#ifndef __ARM_FEATURE_ATOMICS
  if (!__atomic_load_n(&mw_internal_has_lse, __ATOMIC_RELAXED)) {
    return mw_internal_cas_llsc(word, expected, desired);
  }
#endif
  return mw_internal_cas_lse(word, expected, desired);
}

#endif
