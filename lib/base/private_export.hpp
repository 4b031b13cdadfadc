// Exports a C++ function to the interposer, which is released together with the runtime.
#pragma once

#define MW_PRIVATE_EXPORT(name) \
  __asm__("mw_internal_private_" name) __attribute__((visibility("default")))
