// How libmarkword-follow.so stands in for a function of libc, and passes its calls on.
//
// Each function is defined under a name of ours and exported under libc's, since libc's headers
// promise that some arguments are not null, and programs pass null all the same.
#pragma once

#include <cerrno>

#include "arch/port.hpp"
#include "lib/base/loaded_object.hpp"

// Begins the definition of what is exported as `name`.
#define MW_FOLLOW(result, name, ...)                                           \
  [[gnu::visibility("default")]] result on_##name(__VA_ARGS__) __asm__(#name); \
  result on_##name(__VA_ARGS__)

#define MW_DEFINE_NEXT(name) constinit Next next_##name{#name};
#define MW_RESOLVE_NEXT(name) next_##name.resolve();

namespace mw::profile {

// The definition that the program would have called without this library.
struct Next {
  const char* name;
  void* address = nullptr;

  [[gnu::noinline]] void resolve() { shared(address).store(find_next_in_line(name), kRelaxed); }

  // `failure` is the result if this glibc has no such function.
  template <class Result, class... Arguments>
  [[gnu::always_inline]] Result operator()(Result failure, Arguments... arguments) {
    if (__atomic_load_n(&address, __ATOMIC_RELAXED) == nullptr) [[unlikely]] {
      resolve();  // A constructor has run before ours, or libpthread was loaded later.
    }
    if (void* function = __atomic_load_n(&address, __ATOMIC_RELAXED)) {
      return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
    }
    errno = ENOSYS;
    return failure;
  }
};

}  // namespace mw::profile
