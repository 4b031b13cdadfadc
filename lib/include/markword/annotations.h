/* Tells Clang's -Wthread-safety which lock guards what. The manual is mw_assert_held(3).
 *
 * With another compiler, or if MW_NO_ANNOTATIONS is defined, these expand to nothing. */
#ifndef MARKWORD_ANNOTATIONS_H
#define MARKWORD_ANNOTATIONS_H

#if defined(__clang__) && !defined(MW_NO_ANNOTATIONS)
#define MW_INTERNAL_ANNOTATED 1
#define MW_INTERNAL_ANNOTATE(...) __attribute__((__VA_ARGS__))
#else
#define MW_INTERNAL_ANNOTATE(...)
#endif

/* On data. */
#define MW_GUARDED_BY(lock) MW_INTERNAL_ANNOTATE(guarded_by(lock))
#define MW_PT_GUARDED_BY(lock) MW_INTERNAL_ANNOTATE(pt_guarded_by(lock))

/* On functions. */
#define MW_REQUIRES(...) MW_INTERNAL_ANNOTATE(requires_capability(__VA_ARGS__))
#define MW_REQUIRES_SHARED(...) MW_INTERNAL_ANNOTATE(requires_shared_capability(__VA_ARGS__))
#define MW_EXCLUDES(...) MW_INTERNAL_ANNOTATE(locks_excluded(__VA_ARGS__))
#define MW_ACQUIRE(...) MW_INTERNAL_ANNOTATE(acquire_capability(__VA_ARGS__))
#define MW_ACQUIRE_SHARED(...) MW_INTERNAL_ANNOTATE(acquire_shared_capability(__VA_ARGS__))
#define MW_RELEASE(...) MW_INTERNAL_ANNOTATE(release_capability(__VA_ARGS__))
#define MW_RELEASE_SHARED(...) MW_INTERNAL_ANNOTATE(release_shared_capability(__VA_ARGS__))
#define MW_TRY_ACQUIRE(...) MW_INTERNAL_ANNOTATE(try_acquire_capability(__VA_ARGS__))
#define MW_TRY_ACQUIRE_SHARED(...) MW_INTERNAL_ANNOTATE(try_acquire_shared_capability(__VA_ARGS__))
#define MW_ASSERT_CAPABILITY(...) MW_INTERNAL_ANNOTATE(assert_capability(__VA_ARGS__))
#define MW_ASSERT_SHARED_CAPABILITY(...) MW_INTERNAL_ANNOTATE(assert_shared_capability(__VA_ARGS__))
#define MW_RETURN_CAPABILITY(lock) MW_INTERNAL_ANNOTATE(lock_returned(lock))
#define MW_NO_THREAD_SAFETY_ANALYSIS MW_INTERNAL_ANNOTATE(no_thread_safety_analysis)

/* On the types of locks and of their guards. */
#define MW_CAPABILITY(kind) MW_INTERNAL_ANNOTATE(capability(kind))
#define MW_SCOPED_CAPABILITY MW_INTERNAL_ANNOTATE(scoped_lockable)

/* The analysis cannot see how a lock works, so the code between these two is taken on trust. Its
 * callers are still checked. */
#ifdef MW_INTERNAL_ANNOTATED
#define MW_INTERNAL_BEGIN_TRUSTED \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wthread-safety\"")
#define MW_INTERNAL_END_TRUSTED _Pragma("clang diagnostic pop")
#else
#define MW_INTERNAL_BEGIN_TRUSTED
#define MW_INTERNAL_END_TRUSTED
#endif

#endif
