// Shows the standard's guards to Clang's thread-safety analysis. Not for direct use.
//
// Those of libstdc++ have no annotations, so data that they guard would seem to be unguarded. The
// macros here specialize them for one of our locks, as the standard allows. The specializations
// behave as the originals do and have their layout, so code from another compiler can share them.
#ifndef MARKWORD_INTERNAL_STD_GUARDS_HPP
#define MARKWORD_INTERNAL_STD_GUARDS_HPP

#include <markword/annotations.h>

#ifndef MW_INTERNAL_ANNOTATED
#define MW_INTERNAL_ANNOTATE_STD_GUARDS(Lock)
#define MW_INTERNAL_ANNOTATE_SHARED_LOCK(Lock)
#else

#include <markword/internal/errors.hpp>

#include <cerrno>
#include <chrono>
#include <mutex>
#include <tuple>
#include <utility>

namespace markword::detail {

// The members of std::unique_lock and std::shared_lock that need no annotation.
template <class Lock>
class MovableGuard {
 public:
  using mutex_type = Lock;

  void swap(MovableGuard& other) noexcept {
    std::swap(lock_, other.lock_);
    std::swap(owns_, other.owns_);
  }

  Lock* release() noexcept {
    owns_ = false;
    return std::exchange(lock_, nullptr);
  }

  Lock* mutex() const noexcept { return lock_; }     // NOLINT(*-use-nodiscard): as the original.
  bool owns_lock() const noexcept { return owns_; }  // NOLINT(*-use-nodiscard)
  explicit operator bool() const noexcept { return owns_; }

 protected:
  MovableGuard(Lock* lock, bool owns) noexcept : lock_(lock), owns_(owns) {}

  [[nodiscard]] Lock& to_lock() const {
    check(lock_ == nullptr ? EPERM : owns_ ? EDEADLK : 0);
    return *lock_;
  }

  [[nodiscard]] Lock& to_unlock() const {
    check(owns_ ? 0 : EPERM);
    return *lock_;
  }

  bool set_owns(bool owns) noexcept { return owns_ = owns; }

 private:
  Lock* lock_;
  bool owns_;
};

}  // namespace markword::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names.

// Where the analysis cannot follow, these annotations make it assume that the lock is held: after
// a constructor that only tries, when a lock is adopted, and in a guard that came from elsewhere.
// `shared` is _shared or nothing, and SHARED is the same in capitals.
#define MW_INTERNAL_MOVABLE_GUARD(Guard, Lock, shared, SHARED)                                   \
  template <>                                                                                    \
  class MW_SCOPED_CAPABILITY Guard<Lock> : public markword::detail::MovableGuard<Lock> {         \
   public:                                                                                       \
    Guard() noexcept : MovableGuard(nullptr, false) {}                                           \
    explicit Guard(Lock& m) MW_ACQUIRE##SHARED(m) : MovableGuard(&m, true) { m.lock##shared(); } \
    Guard(Lock& m, defer_lock_t) noexcept MW_EXCLUDES(m) : MovableGuard(&m, false) {}            \
    Guard(Lock& m, try_to_lock_t) MW_ACQUIRE##SHARED(m)                                          \
        : MovableGuard(&m, m.try_lock##shared()) {}                                              \
    Guard(Lock& m, adopt_lock_t) noexcept MW_INTERNAL_ADOPTS(m, SHARED)                          \
        : MovableGuard(&m, true) {}                                                              \
    template <class Rep, class Period>                                                           \
    Guard(Lock& m, const chrono::duration<Rep, Period>& time) MW_ACQUIRE##SHARED(m)              \
        : MovableGuard(&m, m.try_lock##shared##_for(time)) {}                                    \
    template <class Clock, class Duration>                                                       \
    Guard(Lock& m, const chrono::time_point<Clock, Duration>& time) MW_ACQUIRE##SHARED(m)        \
        : MovableGuard(&m, m.try_lock##shared##_until(time)) {}                                  \
    Guard(Guard&& other) noexcept : Guard() { swap(other); }                                     \
    Guard& operator=(Guard&& other) noexcept {                                                   \
      Guard(std::move(other)).swap(*this);                                                       \
      return *this;                                                                              \
    }                                                                                            \
    ~Guard() MW_ASSERT_CAPABILITY() MW_RELEASE() {                                               \
      if (owns_lock()) {                                                                         \
        mutex()->unlock##shared();                                                               \
      }                                                                                          \
    }                                                                                            \
    void lock() MW_ACQUIRE##SHARED() {                                                           \
      to_lock().lock##shared();                                                                  \
      set_owns(true);                                                                            \
    }                                                                                            \
    bool try_lock() MW_TRY_ACQUIRE##SHARED(true) {                                               \
      return set_owns(to_lock().try_lock##shared());                                             \
    }                                                                                            \
    template <class Rep, class Period>                                                           \
    bool try_lock_for(const chrono::duration<Rep, Period>& time) MW_TRY_ACQUIRE##SHARED(true) {  \
      return set_owns(to_lock().try_lock##shared##_for(time));                                   \
    }                                                                                            \
    template <class Clock, class Duration>                                                       \
    bool try_lock_until(const chrono::time_point<Clock, Duration>& time) MW_TRY_ACQUIRE          \
        ##SHARED(true) {                                                                         \
      return set_owns(to_lock().try_lock##shared##_until(time));                                 \
    }                                                                                            \
    void unlock() MW_ASSERT_CAPABILITY() MW_RELEASE() {                                          \
      to_unlock().unlock##shared();                                                              \
      set_owns(false);                                                                           \
    }                                                                                            \
  };

#define MW_INTERNAL_ADOPTS(m, SHARED) MW_ASSERT##SHARED##_CAPABILITY(m) MW_REQUIRES##SHARED(m)

#define MW_INTERNAL_FIXED_GUARD(Guard, Lock, ...)                     \
  template <>                                                         \
  class MW_SCOPED_CAPABILITY Guard<Lock> {                            \
   public:                                                            \
    using mutex_type = Lock;                                          \
    explicit Guard(Lock& m) MW_ACQUIRE(m) : lock_(m) { m.lock(); }    \
    Guard(__VA_ARGS__) noexcept MW_INTERNAL_ADOPTS(m, ) : lock_(m) {} \
    ~Guard() MW_RELEASE() { lock_.unlock(); }                         \
    Guard(const Guard&) = delete;                                     \
    Guard& operator=(const Guard&) = delete;                          \
                                                                      \
   private:                                                           \
    Lock& lock_;                                                      \
  };

#define MW_INTERNAL_GUARD_OF_TWO(Lock)                                                         \
  template <class Other>                                                                       \
  class MW_SCOPED_CAPABILITY scoped_lock<Lock, Other> {                                        \
   public:                                                                                     \
    explicit scoped_lock(Lock& m, Other& other) MW_ACQUIRE(m, other) : locks_(m, other) {      \
      std::lock(m, other);                                                                     \
    }                                                                                          \
    explicit scoped_lock(adopt_lock_t, Lock& m, Other& other) noexcept MW_INTERNAL_ADOPTS(m, ) \
        MW_INTERNAL_ADOPTS(other, )                                                            \
        : locks_(m, other) {}                                                                  \
    ~scoped_lock() MW_RELEASE() {                                                              \
      std::get<0>(locks_).unlock();                                                            \
      std::get<1>(locks_).unlock();                                                            \
    }                                                                                          \
    scoped_lock(const scoped_lock&) = delete;                                                  \
    scoped_lock& operator=(const scoped_lock&) = delete;                                       \
                                                                                               \
   private:                                                                                    \
    tuple<Lock&, Other&> locks_;                                                               \
  };

#define MW_INTERNAL_ANNOTATE_STD_GUARDS(Lock)                       \
  MW_INTERNAL_BEGIN_TRUSTED                                         \
  namespace std {                                                   \
  MW_INTERNAL_MOVABLE_GUARD(unique_lock, Lock, , )                  \
  MW_INTERNAL_FIXED_GUARD(lock_guard, Lock, Lock& m, adopt_lock_t)  \
  MW_INTERNAL_FIXED_GUARD(scoped_lock, Lock, adopt_lock_t, Lock& m) \
  MW_INTERNAL_GUARD_OF_TWO(Lock)                                    \
  }                                                                 \
  MW_INTERNAL_END_TRUSTED

#define MW_INTERNAL_ANNOTATE_SHARED_LOCK(Lock)                   \
  MW_INTERNAL_BEGIN_TRUSTED                                      \
  namespace std {                                                \
  MW_INTERNAL_MOVABLE_GUARD(shared_lock, Lock, _shared, _SHARED) \
  }                                                              \
  MW_INTERNAL_END_TRUSTED

// NOLINTEND(bugprone-macro-parentheses)

#endif

#endif
