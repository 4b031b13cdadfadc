// The ways in which locks of one type differ.
#pragma once

#include <cstdint>

namespace mw {

enum LockTraits : uint8_t {
  kNoTraits = 0,
  kChecksOwner = 1,     // An unlock by another thread fails.
  kRobust = 2,          // It survives its holder.
  kProcessShared = 4,   // Each process may have it at another address.
  kPrefersWriters = 8,  // A waiting writer holds back even a reader that has it already.
  kNeverEntered = 16,   // Of a monitor, whose word shows that.
  kByAddress = 32,      // It is named by an object that it is no part of: see alias.hpp.
};

constexpr LockTraits operator|(LockTraits left, LockTraits right) {
  return LockTraits(uint8_t{left} | uint8_t{right});
}

constexpr LockTraits trait_if(bool condition, LockTraits trait) {
  return condition ? trait : kNoTraits;
}

}  // namespace mw
