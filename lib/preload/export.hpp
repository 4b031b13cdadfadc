// Exports an interposed function under every name and version that glibc gives it.
#pragma once

#include "lib/preload/symbol_versions.hpp"

// Begins the definition of `name`. Each starts a cache line, as the fast paths are about that long.
#define MW_INTERPOSE(name)    \
  __asm__(MW_SYMVERS_##name); \
  extern "C" [[gnu::visibility("default"), gnu::aligned(64)]] auto interposed_##name
