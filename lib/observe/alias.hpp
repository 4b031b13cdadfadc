// The monitor that mw_attach() gives an object lies in a table, and serves one object after
// another. Observers tell of it by the object's address, which is all that the program knows.
#pragma once

#include "arch/port.hpp"

namespace mw {

// The table is in a higher layer, and sets this before it has an entry.
using ObjectOf = const void* (*)(const void* word);
inline constinit ObjectOf g_object_of = nullptr;

// For a lock on which the thread is making a call. Any other than the table's is known as itself.
inline const void* known_as(const void* lock) {
  const auto object_of = load_hint(g_object_of);
  return object_of != nullptr ? object_of(lock) : lock;
}

}  // namespace mw
