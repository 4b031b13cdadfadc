/* A read-write lock for data that is mostly read. The manual is mw_read_lock(3). */
#ifndef MARKWORD_RWLOCK_H
#define MARKWORD_RWLOCK_H

#include <markword/monitor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zero bytes are an unlocked one. */
typedef struct MW_CAPABILITY("rwlock") mw_rwlock {
  uint64_t mw_internal_words[6];
} mw_rwlock_t;

/* clang-format off */
#define MW_RWLOCK_INIT {{0}}
/* clang-format on */

MW_INTERNAL_API int mw_read_lock(mw_rwlock_t* lock) MW_ACQUIRE_SHARED(lock);
MW_INTERNAL_API int mw_try_read_lock(mw_rwlock_t* lock) MW_TRY_ACQUIRE_SHARED(0, lock);
MW_INTERNAL_API int mw_read_lock_until(mw_rwlock_t* lock, clockid_t clock,
                                       const struct timespec* deadline)
    MW_TRY_ACQUIRE_SHARED(0, lock);
MW_INTERNAL_API int mw_read_unlock(mw_rwlock_t* lock) MW_RELEASE_SHARED(lock);

MW_INTERNAL_API int mw_write_lock(mw_rwlock_t* lock) MW_ACQUIRE(lock);
MW_INTERNAL_API int mw_try_write_lock(mw_rwlock_t* lock) MW_TRY_ACQUIRE(0, lock);
MW_INTERNAL_API int mw_write_lock_until(mw_rwlock_t* lock, clockid_t clock,
                                        const struct timespec* deadline) MW_TRY_ACQUIRE(0, lock);
MW_INTERNAL_API int mw_write_unlock(mw_rwlock_t* lock) MW_RELEASE(lock);

MW_INTERNAL_API int mw_rwlock_destroy(mw_rwlock_t* lock);

/* These abort the process if the caller does not hold it. A write lock will do for reading. */
MW_INTERNAL_API void mw_assert_read_locked(const mw_rwlock_t* lock)
    MW_ASSERT_SHARED_CAPABILITY(lock);
MW_INTERNAL_API void mw_assert_write_locked(const mw_rwlock_t* lock) MW_ASSERT_CAPABILITY(lock);

MW_INTERNAL_BEGIN_TRUSTED

/* As for MW_GUARD. */
MW_INTERNAL_INLINE mw_rwlock_t* mw_internal_begin_read(mw_rwlock_t* lock)
    MW_ASSERT_SHARED_CAPABILITY(lock) {
  if (mw_read_lock(lock) != 0) {
    mw_internal_stop_v1("MW_READ_GUARD on a lock that its thread holds for writing");
  }
  return lock;
}

MW_INTERNAL_INLINE mw_rwlock_t* mw_internal_begin_write(mw_rwlock_t* lock)
    MW_ASSERT_CAPABILITY(lock) {
  if (mw_write_lock(lock) != 0) {
    mw_internal_stop_v1("MW_WRITE_GUARD on a lock that its thread holds already");
  }
  return lock;
}

MW_INTERNAL_INLINE void mw_internal_end_read(mw_rwlock_t* const* guard) { mw_read_unlock(*guard); }
MW_INTERNAL_INLINE void mw_internal_end_write(mw_rwlock_t* const* guard) {
  mw_write_unlock(*guard);
}

MW_INTERNAL_END_TRUSTED

/* Declarations that hold the lock until the end of the enclosing block. */
#define MW_READ_GUARD(lock)                              \
  mw_rwlock_t* const MW_INTERNAL_GUARD_NAME(__COUNTER__) \
      __attribute__((cleanup(mw_internal_end_read), unused)) = mw_internal_begin_read(lock)
#define MW_WRITE_GUARD(lock)                             \
  mw_rwlock_t* const MW_INTERNAL_GUARD_NAME(__COUNTER__) \
      __attribute__((cleanup(mw_internal_end_write), unused)) = mw_internal_begin_write(lock)

#ifdef __cplusplus
}
#endif

#endif
