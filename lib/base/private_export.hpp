// Exports of C++ functions that are no part of the interface.
#pragma once

// For other copies of the runtime, which may be of any release with the same soname.
#define MW_EXPORT_TO_COPIES(name) \
  __asm__("mw_internal_private_" name) __attribute__((visibility("default")))

// For the interposer, which is released together with the shared library. It must never be bound
// to a static copy, which may be of another release.
#ifdef MW_STATIC_LIBRARY
#define MW_PRIVATE_EXPORT(name) __asm__("mw_internal_private_" name)
#else
#define MW_PRIVATE_EXPORT(name) MW_EXPORT_TO_COPIES(name)
#endif
