// The glibc that the program runs on: its own lock functions, and what has been learnt about it.
//
// Process-shared, robust and priority-protocol objects always stay glibc's. So does every object if
// glibc is not as expected, or an option says so.
#pragma once

#include <pthread.h>

#include <cerrno>

#include "arch/port.hpp"

#define MW_GLIBC_FUNCTIONS(X)      \
  X(pthread_mutex_init)            \
  X(pthread_mutex_destroy)         \
  X(pthread_mutex_lock)            \
  X(pthread_mutex_trylock)         \
  X(pthread_mutex_timedlock)       \
  X(pthread_mutex_clocklock)       \
  X(pthread_mutex_unlock)          \
  X(pthread_mutex_consistent)      \
  X(pthread_mutex_getprioceiling)  \
  X(pthread_mutex_setprioceiling)  \
  X(pthread_mutexattr_settype)     \
  X(pthread_mutexattr_setpshared)  \
  X(pthread_cond_init)             \
  X(pthread_cond_destroy)          \
  X(pthread_cond_signal)           \
  X(pthread_cond_broadcast)        \
  X(pthread_cond_wait)             \
  X(pthread_cond_timedwait)        \
  X(pthread_cond_clockwait)        \
  X(pthread_condattr_setclock)     \
  X(pthread_condattr_setpshared)   \
  X(pthread_rwlock_init)           \
  X(pthread_rwlock_destroy)        \
  X(pthread_rwlock_rdlock)         \
  X(pthread_rwlock_tryrdlock)      \
  X(pthread_rwlock_timedrdlock)    \
  X(pthread_rwlock_clockrdlock)    \
  X(pthread_rwlock_wrlock)         \
  X(pthread_rwlock_trywrlock)      \
  X(pthread_rwlock_timedwrlock)    \
  X(pthread_rwlock_clockwrlock)    \
  X(pthread_rwlock_unlock)         \
  X(pthread_rwlockattr_setkind_np) \
  X(pthread_rwlockattr_setpshared)

namespace mw::glibc {

// One bit of a pthread_cond_t, which pthread_cond_init sets and nothing clears.
struct ConditionFlag {
  uint8_t byte;
  uint8_t mask;

  [[nodiscard]] bool is_set_in(const pthread_cond_t* cond) const {
    return (shared(cond->__size[byte]).load(kRelaxed) & mask) != 0;
  }
};

struct Facts {
  ptrdiff_t tid_offset;  // From the thread pointer.
  ConditionFlag process_shared;
  ConditionFlag monotonic;
};

// Who runs the locks. It is settled at start-up, or by an earlier lock call, and never changes.
enum class Keeper : uint32_t { unknown, being_settled, glibc, markword };

[[gnu::visibility("hidden")]] extern Facts g_facts;
[[gnu::visibility("hidden")]] extern Keeper g_keeper;  // Publishes the facts and the functions.

[[gnu::cold]] Keeper settle_keeper();

inline Keeper keeper() {
  const Keeper known = shared(g_keeper).load(kAcquire);
  return __builtin_expect(known >= Keeper::glibc, true) ? known : settle_keeper();
}

inline bool is_replaced() { return __builtin_expect(keeper() == Keeper::markword, true); }

// For a short cut, which need not be taken before the keeper is settled.
inline bool keeps_every_lock() { return shared(g_keeper).load(kAcquire) == Keeper::glibc; }

// What glibc writes into the mutexes that this thread locks. Read where glibc reads it, it is right
// after any kind of fork.
inline const pid_t& thread_id() {
  return *reinterpret_cast<const pid_t*>(static_cast<const char*>(__builtin_thread_pointer()) +
                                         g_facts.tid_offset);
}

// An empty version stands for the default one.
void* look_up(const char* name, const char* version);

template <class Signature>
class Function;

// One that is missing at start-up is looked for again when it is called: before glibc 2.34, the
// program may load libpthread later.
template <class... Parameters>
class Function<int(Parameters...)> {
 public:
  constexpr explicit Function(const char* name, const char* version = "")
      : name_(name), version_(version) {}

  void resolve() { shared(address_).store(look_up(name_, version_), kRelaxed); }

  int operator()(Parameters... arguments) {
    auto* function = known();
    return function != nullptr ? function(arguments...) : resolve_and_call(arguments...);
  }

 private:
  using Pointer = int (*)(Parameters...);

  Pointer known() { return reinterpret_cast<Pointer>(shared(address_).load(kRelaxed)); }

  [[gnu::noinline, gnu::cold]] int resolve_and_call(Parameters... arguments) {
    resolve();
    return known() != nullptr ? known()(arguments...) : ENOSYS;
  }

  const char* name_;
  const char* version_;
  void* address_ = nullptr;  // Needs no order: every thread finds the same one.
};

// The type of a function, less its attributes.
template <class... Parameters>
auto plain_type_of(int (*)(Parameters...)) -> Function<int(Parameters...)>;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
#define MW_DECLARE(name) inline constinit decltype(plain_type_of(::name)) name{#name};
// NOLINTEND(bugprone-macro-parentheses)
MW_GLIBC_FUNCTIONS(MW_DECLARE)
#undef MW_DECLARE

}  // namespace mw::glibc
