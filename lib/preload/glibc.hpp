// glibc's own functions, for the objects that stay glibc's: process-shared, robust and
// priority-protocol ones.
#pragma once

#include <pthread.h>

#include "arch/port.hpp"
#include "lib/preload/symbol_versions.hpp"

#define MW_GLIBC_FUNCTIONS(X)     \
  X(pthread_mutex_init)           \
  X(pthread_mutex_destroy)        \
  X(pthread_mutex_lock)           \
  X(pthread_mutex_trylock)        \
  X(pthread_mutex_clocklock)      \
  X(pthread_mutex_unlock)         \
  X(pthread_mutex_consistent)     \
  X(pthread_mutex_getprioceiling) \
  X(pthread_mutex_setprioceiling) \
  X(pthread_cond_init)            \
  X(pthread_cond_destroy)         \
  X(pthread_cond_signal)          \
  X(pthread_cond_broadcast)       \
  X(pthread_cond_wait)            \
  X(pthread_cond_clockwait)       \
  X(pthread_rwlock_init)          \
  X(pthread_rwlock_destroy)       \
  X(pthread_rwlock_rdlock)        \
  X(pthread_rwlock_tryrdlock)     \
  X(pthread_rwlock_clockrdlock)   \
  X(pthread_rwlock_wrlock)        \
  X(pthread_rwlock_trywrlock)     \
  X(pthread_rwlock_clockwrlock)   \
  X(pthread_rwlock_unlock)

namespace mw::glibc {

void* look_up(const char* name, const char* version);

// The constructor looks each one up, so that no lock call takes the loader's lock. A call can come
// sooner if another library has claimed to be initialised first.
template <class Function>
class Next;

template <class... Parameters>
class Next<int(Parameters...)> {
 public:
  constexpr Next(const char* name, const char* version) : name_(name), version_(version) {}

  void* address() {
    if (shared(address_).load(kRelaxed) == nullptr) {  // Every thread finds the same one.
      shared(address_).store(look_up(name_, version_), kRelaxed);
    }
    return shared(address_).load(kRelaxed);
  }

  [[gnu::noinline]] int operator()(Parameters... arguments) {
    return reinterpret_cast<int (*)(Parameters...)>(address())(arguments...);
  }

 private:
  const char* name_;
  const char* version_;
  void* address_ = nullptr;
};

// The type of a function, less its attributes.
template <class... Parameters>
auto plain_type_of(int (*)(Parameters...)) -> Next<int(Parameters...)>;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
#define MW_DECLARE(name) \
  inline constinit decltype(plain_type_of(::name)) name{#name, MW_VERSION_OF_##name};
// NOLINTEND(bugprone-macro-parentheses)
MW_GLIBC_FUNCTIONS(MW_DECLARE)
#undef MW_DECLARE

}  // namespace mw::glibc
