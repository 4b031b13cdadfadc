// Addresses that compete for the same entries of the table behind mw_attach().
#pragma once

#include <cstdint>

#include "lib/base/address.hpp"

namespace mw::test {

// The paths of all these agree for dozens of steps. Nothing need be at the addresses.
inline const void* rival_address(uint64_t number) {
  constexpr uint64_t kInverseOfSpread = 0xf1de83e19937733d;
  const auto candidate = [](uint64_t hash) {
    return reinterpret_cast<const void*>(hash * kInverseOfSpread);
  };
  uint64_t hash = (number + 1) << 16;
  while (untagged(candidate(hash)) != reinterpret_cast<uintptr_t>(candidate(hash))) {
    ++hash;
  }
  return candidate(hash);
}

}  // namespace mw::test
