// Exports an interposed function under every name and version that glibc gives it.
#pragma once

#include "lib/preload/symbol_versions.hpp"

// Begins the definition of `name`. Each starts a cache line, as the fast paths are about that long.
#define MW_INTERPOSE_AS(result, name) \
  __asm__(MW_SYMVERS_##name);         \
  extern "C" [[gnu::visibility("default"), gnu::aligned(64)]] result interposed_##name
#define MW_INTERPOSE(name) MW_INTERPOSE_AS(int, name)

// For the commonest calls. Otherwise a compiler stops inlining once a large unit has grown enough.
#define MW_INTERPOSE_FLAT(name) MW_INTERPOSE_AS([[gnu::flatten]] int, name)
