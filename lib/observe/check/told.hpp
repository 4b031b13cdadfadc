// What this process's threads have told the command already, as keys. It may forget: the command
// then hears something twice. It uses as much memory as the command's own count calls for.
#pragma once

#include "lib/observe/check/outbox.hpp"
#include "lib/observe/profile/arena.hpp"

namespace mw::checker {

class Told {
 public:
  bool start() {
    keys_ = reinterpret_cast<profile::Key*>(profile::map_private(kMost * sizeof *keys_));
    return keys_ != nullptr;
  }

  [[nodiscard]] bool has(profile::Key key) const {
    const profile::Key* set = set_of(key);
    return load_hint(set[0]) == key || load_hint(set[1]) == key || load_hint(set[2]) == key ||
           load_hint(set[3]) == key;
  }

  // False if it was there.
  bool add(profile::Key key) {
    if (has(key)) {
      return false;
    }
    const uint64_t wanted = std::bit_ceil(std::min(4 * load_hint(g_ring->orders_kept), kMost));
    if (wanted > load_hint(size_)) {
      store_hint(size_, wanted);
    }
    profile::Key* set = set_of(key);
    for (size_t way = kWays - 1; way > 0; --way) {
      store_hint(set[way], load_hint(set[way - 1]));
    }
    store_hint(set[0], key);
    return true;
  }

 private:
  static constexpr size_t kWays = 4;
  static constexpr uint64_t kMost = 1 << 23;

  [[nodiscard]] profile::Key* set_of(profile::Key key) const {
    return keys_ + (key >> 32 & (load_hint(size_) - kWays));
  }

  profile::Key* keys_ = nullptr;
  uint64_t size_ = 1 << 14;
};

inline constinit Told g_told;

}  // namespace mw::checker
