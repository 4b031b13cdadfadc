/* Compare-and-swap on compiler builtins, for other CPUs and ThreadSanitizer. Included by cas.h. */
#ifndef MARKWORD_INTERNAL_CAS_GENERIC_H
#define MARKWORD_INTERNAL_CAS_GENERIC_H

MW_INTERNAL_INLINE bool mw_internal_cas(uint64_t* word, uint64_t expected, uint64_t desired) {
  return __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_RELAXED);
}

#endif
