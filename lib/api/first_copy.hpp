// A process can load the library more than once: by another path, into another namespace, or as a
// static part of something else. Each copy would number threads and monitors in its own way, so
// only the first does any work, and the exported functions of the others pass their calls to it.
// Their thread pointer stays null, which sends inlined code to those functions.
#pragma once

#include "arch/port.hpp"
#include "lib/base/loaded_object.hpp"

namespace mw {

// Null in the first copy itself. Set by the constructor, before any caller's can have run.
extern const link_map* g_first_copy;

// For the constructor. True if this copy is the one.
bool find_first_copy();

// Stops the program if the first copy is too old to have it.
[[gnu::cold]] void* find_in_first_copy(const char* name);

template <auto* Function>
auto* in_first_copy(const char* name) {
  static void* address = nullptr;
  if (shared(address).load(kRelaxed) == nullptr) {  // Every thread finds the same one.
    shared(address).store(find_in_first_copy(name), kRelaxed);
  }
  return reinterpret_cast<decltype(Function)>(shared(address).load(kRelaxed));
}

}  // namespace mw

// Begins each exported function that uses the runtime's state.
#define MW_PASS_TO_FIRST_COPY(function, ...)                    \
  if (mw::g_first_copy != nullptr) [[unlikely]] {               \
    return mw::in_first_copy<function>(#function)(__VA_ARGS__); \
  }
