// The read-write locks of the linked interface that a thread holds. Such a lock only counts its
// readers, so this list is what tells misuse from use, and what lets a dump name them.
//
// Exclusion never rests on it. An entry may be left from a lock that was abandoned.
#pragma once

#include <algorithm>
#include <cstdint>

#include "lib/base/address.hpp"

namespace mw {

enum class RwMode : uint8_t { read, write };

// Only its own thread uses it.
struct RwHolds {
  static constexpr uint32_t kMostListed = 15;

  // A lock's address, with the mode in its lowest bit.
  static uintptr_t entry(const void* lock, RwMode mode) {
    return untagged(lock) | static_cast<uintptr_t>(mode);
  }

  static uintptr_t lock_of(uintptr_t entry) { return entry & ~uintptr_t{1}; }
  static RwMode mode_of(uintptr_t entry) { return RwMode(entry & 1); }

  [[nodiscard]] bool lists(uintptr_t entry) const { return find(entry) < listed; }
  [[nodiscard]] bool ends_with(uintptr_t entry) const {
    return listed != 0 && entries[listed - 1] == entry;
  }

  void add(uintptr_t entry) {
    if (listed < kMostListed) [[likely]] {
      entries[listed++] = entry;
    } else {
      ++unlisted;
    }
  }

  void remove(uintptr_t entry) {
    if (ends_with(entry)) [[likely]] {
      --listed;
    } else if (const uint32_t index = find(entry); index < listed) {
      entries[index] = entries[--listed];
    } else {
      --unlisted;
    }
  }

  [[nodiscard]] uint32_t find(uintptr_t entry) const {
    return static_cast<uint32_t>(std::find(entries, entries + listed, entry) - entries);
  }

  uint32_t listed;
  uint32_t unlisted;  // The holds for which there was no room.
  uintptr_t entries[kMostListed];
};

}  // namespace mw
