/* How inlined code finds its thread's record. Not for direct use.
 *
 * A compiler may keep a thread-local variable's address across a call. If the call moves a fiber to
 * another thread, two threads would then use one record. So the thread pointer is read afresh, by
 * assembly, on the CPUs that have a port. */
#ifndef MARKWORD_INTERNAL_SELF_H
#define MARKWORD_INTERNAL_SELF_H

#include <stddef.h>
#include <stdint.h>

#include <markword/internal/cas.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mw_internal_thread;

MW_INTERNAL_API extern __thread struct mw_internal_thread* mw_internal_thread_v1;

/* That pointer's offset from the thread pointer, or 0 if it is in dynamic TLS. */
MW_INTERNAL_API extern intptr_t mw_internal_thread_offset_v1;

MW_INTERNAL_INLINE struct mw_internal_thread* mw_internal_self_at(intptr_t offset) {
  struct mw_internal_thread* self;
#if defined(__x86_64__)
  __asm__ volatile("mov {%%fs:(%1), %0|%0, fs:[%1]}" : "=r"(self) : "r"(offset));
#elif defined(__aarch64__)
  __asm__ volatile("mrs %0, tpidr_el0\n\tldr %0, [%0, %1]" : "=&r"(self) : "r"(offset));
#else
  const char* base = MW_INTERNAL_CAST(const char*, __builtin_thread_pointer());
  __builtin_memcpy(&self, base + offset, sizeof self);
#endif
  return self;
}

/* A program has the offset from the linker. If a shared object asked for that, it would demand
 * static TLS, of which a late dlopen may find none left. */
MW_INTERNAL_INLINE struct mw_internal_thread* mw_internal_self(void) {
#if defined(__PIC__) && !defined(__PIE__)
  const intptr_t offset = mw_internal_thread_offset_v1;
  return __builtin_expect(offset != 0, 1) ? mw_internal_self_at(offset) : NULL;
#elif defined(__x86_64__)
  intptr_t offset;
  __asm__(
      "mov {mw_internal_thread_v1@gottpoff(%%rip), %0"
      "|%0, qword ptr mw_internal_thread_v1@gottpoff[rip]}"
      : "=r"(offset));
  return mw_internal_self_at(offset);
#elif defined(__aarch64__)
  intptr_t offset;
  __asm__(
      "adrp %0, :gottprel:mw_internal_thread_v1\n\t"
      "ldr %0, [%0, :gottprel_lo12:mw_internal_thread_v1]"
      : "=r"(offset));
  return mw_internal_self_at(offset);
#else
  return mw_internal_thread_v1;
#endif
}

#ifdef __cplusplus
}
#endif

#endif
