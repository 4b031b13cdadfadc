/* Compare-and-swap for x86-64. Included by cas.h. */
#ifndef MARKWORD_INTERNAL_CAS_X86_64_H
#define MARKWORD_INTERNAL_CAS_X86_64_H

MW_INTERNAL_INLINE bool mw_internal_cas(uint64_t* word, uint64_t expected, uint64_t desired) {
  bool swapped;
  __asm__ volatile("lock cmpxchg {%[desired], %[word]|%[word], %[desired]}"
                   : "=@ccz"(swapped), [word] "+m"(*word), "+a"(expected)
                   : [desired] "r"(desired)
                   : "memory");
  return swapped;
}

#endif
