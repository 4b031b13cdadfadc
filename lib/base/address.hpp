// An address as the name of a lock.
#pragma once

#include <cstdint>

namespace mw {

// Leaves out the top byte, which AArch64 lets a program use as a tag.
inline uintptr_t untagged(const void* address) {
#ifdef __aarch64__
  return reinterpret_cast<uintptr_t>(address) << 8 >> 8;
#else
  return reinterpret_cast<uintptr_t>(address);
#endif
}

// Multiplicative, so that locks at any regular stride spread out. The top bits are the best.
inline uint64_t spread(uintptr_t address) { return address * 0x9e3779b97f4a7c15; }

inline uint32_t hash_of_address(const void* address, int bits) {
  return static_cast<uint32_t>(spread(untagged(address)) >> (64 - bits));
}

}  // namespace mw
