/* The biased and thin paths, as programs inline them. Not for direct use.
 *
 * Everything here is frozen into those programs, and they reach it all through one thread-local
 * pointer with a version in its name. A library with another layout leaves that pointer null,
 * which sends old inlined code to the exported calls.
 *
 * The mark word, from bit 63 down:
 *
 *                 payload (32)         thread (20)    sticky (10)   tag (2)
 *   unlocked      streak still to go   last owner     |             0
 *    ... hashed   identity hash        all ones       | penalty 3   0
 *   biased        epoch                favoured       | spin debt 3 1
 *   thin          lock record's slot   owner          | age 4       2
 *   inflated      ObjectMonitor        owner, or 0    |             3
 *   marked        a forwarding address, around five ones that no id has  1
 *
 * The sticky bits stay in the word through every change among the other states. */
#ifndef MARKWORD_INTERNAL_FAST_PATH_H
#define MARKWORD_INTERNAL_FAST_PATH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <markword/internal/cas.h>
#include <markword/internal/self.h>

#define MW_INTERNAL_TAG UINT64_C(0x3)
#define MW_INTERNAL_STICKY UINT64_C(0xffc)
#define MW_INTERNAL_THREAD UINT64_C(0xfffff000)
#define MW_INTERNAL_TAG_THIN UINT64_C(2)
#define MW_INTERNAL_PENALTY_SHIFT 9
#define MW_INTERNAL_PENALTY_MAX 7
#define MW_INTERNAL_PAYLOAD_SHIFT 32
#define MW_INTERNAL_SLOT_BITS 6
#define MW_INTERNAL_LEAVING MW_INTERNAL_CAST(uintptr_t, 1)
#define MW_INTERNAL_MAX_DEPTH 16777216

#define MW_INTERNAL_LOAD(variable, order) __atomic_load_n(&(variable), order)
#define MW_INTERNAL_STORE(variable, value, order) __atomic_store_n(&(variable), value, order)
#define MW_INTERNAL_COMPILER_BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define MW_INTERNAL_LIKELY(condition) __builtin_expect(!!(condition), 1)
/* For biased against thin: the second must not be laid out as if it were rare. */
#define MW_INTERNAL_USUALLY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.7)

#ifdef __cplusplus
extern "C" {
#endif

/* One lock that a thread holds. It proves that only while the lock's word agrees, because a
 * program may abandon a held lock and reuse its memory. */
struct mw_internal_lock_record {
  uintptr_t object;   /* The word's address, perhaps with LEAVING; 0 if the record is free. */
  uint64_t displaced; /* Of a thin lock: the unlocked word to put back. */
  uint64_t thin;      /* The word as the thin entry left it, or 0. If stale, a CAS fails. */
  uint32_t depth;     /* Entries beyond the first; 0 in a free record. */
} __attribute__((aligned(32)));

struct mw_internal_thread {
  struct mw_internal_lock_record records[1 << MW_INTERNAL_SLOT_BITS];
  uint64_t token;      /* The word of a lock with a valid bias to this thread, less sticky bits. */
  uint32_t bias_after; /* A copy of the option. */
};

enum mw_internal_entry {
  MW_INTERNAL_ENTERED,
  MW_INTERNAL_PUBLISHED, /* The home record names the lock, so a revoker may grant it. */
  MW_INTERNAL_UNTOUCHED
};

/* Multiplicative hashing, so that locks at any regular stride spread over the slots. */
MW_INTERNAL_INLINE uint64_t mw_internal_home_slot(const uint64_t* word) {
  const uint32_t index = MW_INTERNAL_CAST(uint32_t, MW_INTERNAL_ADDRESS(word) >> 3);
  return index * 0x9e3779b1U >> (32 - MW_INTERNAL_SLOT_BITS);
}

/* Whether the word is biased to, or held by, the thread with this token. */
MW_INTERNAL_INLINE bool mw_internal_names(uint64_t mark, uint64_t token) {
  return (mark & MW_INTERNAL_TAG) != 0 && ((mark ^ token) & MW_INTERNAL_THREAD) == 0;
}

MW_INTERNAL_INLINE uint64_t mw_internal_thin(uint64_t mark, uint64_t token, uint64_t slot) {
  return slot << MW_INTERNAL_PAYLOAD_SHIFT | (token & MW_INTERNAL_THREAD) |
         (mark & MW_INTERNAL_STICKY) | MW_INTERNAL_TAG_THIN;
}

MW_INTERNAL_INLINE uint64_t mw_internal_full_streak(const struct mw_internal_thread* self,
                                                    uint64_t mark) {
  const uint64_t bias_after = MW_INTERNAL_LOAD(self->bias_after, __ATOMIC_RELAXED);
  return bias_after << (mark >> MW_INTERNAL_PENALTY_SHIFT & MW_INTERNAL_PENALTY_MAX);
}

/* The displaced word for this thread's entry to an unlocked word. False if it has earned a bias. */
MW_INTERNAL_INLINE bool mw_internal_displace(const struct mw_internal_thread* self, uint64_t mark,
                                             uint64_t token, uint64_t* displaced) {
  const uint64_t one_entry = UINT64_C(1) << MW_INTERNAL_PAYLOAD_SHIFT;
  if (!MW_INTERNAL_USUALLY(((mark ^ token) & MW_INTERNAL_THREAD) == 0)) {
    if (!MW_INTERNAL_LIKELY((mark & MW_INTERNAL_THREAD) != MW_INTERNAL_THREAD)) {
      *displaced = mark; /* Hashed. */
      return true;
    }
    mark = mw_internal_full_streak(self, mark) << MW_INTERNAL_PAYLOAD_SHIFT |
           (token & MW_INTERNAL_THREAD) | (mark & MW_INTERNAL_STICKY);
  }
  return !__builtin_sub_overflow(mark, one_entry, displaced);
}

/* Whether the thread holds the lock that its home record names. Only it can change the answer. */
MW_INTERNAL_INLINE bool mw_internal_word_agrees(const struct mw_internal_thread* self,
                                                const uint64_t* word) {
  return mw_internal_names(MW_INTERNAL_LOAD(*word, __ATOMIC_RELAXED),
                           MW_INTERNAL_LOAD(self->token, __ATOMIC_RELAXED));
}

/* Stores to the record, and only then loads the word and the token. Nothing but the compiler is
 * kept in order here: a revoker changes the token and then runs the safepoint handshake, so either
 * it sees the store or these loads see its change. */
MW_INTERNAL_INLINE uint64_t mw_internal_publish(const struct mw_internal_thread* self,
                                                struct mw_internal_lock_record* record,
                                                uintptr_t object, const uint64_t* word,
                                                uint64_t* token) {
  MW_INTERNAL_STORE(record->object, object, __ATOMIC_RELAXED);
  MW_INTERNAL_COMPILER_BARRIER();
  const uint64_t mark = MW_INTERNAL_LOAD(*word, __ATOMIC_RELAXED);
  *token = MW_INTERNAL_LOAD(self->token, __ATOMIC_RELAXED);
  MW_INTERNAL_COMPILER_BARRIER();
  return mark;
}

MW_INTERNAL_INLINE enum mw_internal_entry mw_internal_fast_enter(struct mw_internal_thread* self,
                                                                 uint64_t* word, bool reentrant) {
  if (!MW_INTERNAL_LIKELY(self)) {
    return MW_INTERNAL_UNTOUCHED;
  }
  const uint64_t slot = mw_internal_home_slot(word);
  struct mw_internal_lock_record* record = &self->records[slot];
  const uintptr_t occupant = MW_INTERNAL_LOAD(record->object, __ATOMIC_RELAXED);
  if (!MW_INTERNAL_LIKELY(occupant == 0)) {
    if (reentrant && occupant == MW_INTERNAL_ADDRESS(word) &&
        record->depth < MW_INTERNAL_MAX_DEPTH - 1 && mw_internal_word_agrees(self, word)) {
      record->depth++;
      return MW_INTERNAL_ENTERED;
    }
    return MW_INTERNAL_UNTOUCHED;
  }

  uint64_t token;
  const uint64_t mark = mw_internal_publish(self, record, MW_INTERNAL_ADDRESS(word), word, &token);
  if (MW_INTERNAL_USUALLY((mark & ~MW_INTERNAL_STICKY) == token)) {
    return MW_INTERNAL_ENTERED;
  }
  uint64_t displaced;
  if (!MW_INTERNAL_LIKELY((mark & MW_INTERNAL_TAG) == 0 &&
                          mw_internal_displace(self, mark, token, &displaced))) {
    return MW_INTERNAL_PUBLISHED;
  }
  const uint64_t thin = mw_internal_thin(mark, token, slot);
  MW_INTERNAL_STORE(record->displaced, displaced, __ATOMIC_RELAXED); /* The CAS publishes it. */
  if (!MW_INTERNAL_LIKELY(mw_internal_cas(word, mark, thin))) {
    return MW_INTERNAL_PUBLISHED;
  }
  record->thin = thin;
  return MW_INTERNAL_ENTERED;
}

/* False if the exit is left to the library, with nothing changed. */
MW_INTERNAL_INLINE bool mw_internal_fast_exit(struct mw_internal_thread* self, uint64_t* word) {
  if (!MW_INTERNAL_LIKELY(self)) {
    return false;
  }
  struct mw_internal_lock_record* record = &self->records[mw_internal_home_slot(word)];
  if (!MW_INTERNAL_LIKELY(MW_INTERNAL_LOAD(record->object, __ATOMIC_RELAXED) ==
                          MW_INTERNAL_ADDRESS(word))) {
    return false;
  }
  if (!MW_INTERNAL_LIKELY(record->depth == 0)) {
    const bool held = mw_internal_word_agrees(self, word);
    record->depth -= held;
    return held;
  }

  if (MW_INTERNAL_USUALLY(record->thin == 0)) {
    /* A revoker that sees LEAVING waits, as the comparison below may have passed already. */
    uint64_t token;
    const uint64_t mark = mw_internal_publish(
        self, record, MW_INTERNAL_ADDRESS(word) | MW_INTERNAL_LEAVING, word, &token);
    if (!MW_INTERNAL_LIKELY((mark & ~MW_INTERNAL_STICKY) == token)) {
      MW_INTERNAL_STORE(record->object, MW_INTERNAL_ADDRESS(word), __ATOMIC_RELAXED);
      return false;
    }
  } else {
    /* The word is not loaded first: so soon after the entry's CAS, that would stall. */
    if (!MW_INTERNAL_LIKELY(mw_internal_cas(word, record->thin, record->displaced))) {
      return false;
    }
    record->thin = 0;
  }
  /* This releases a biased lock, to a revoker's acquiring load. The word is not touched again. */
  MW_INTERNAL_STORE(record->object, 0, __ATOMIC_RELEASE);
  return true;
}

#ifdef __cplusplus
}
#endif

#endif
