// A claim that lapses by itself, so that a holder which is stopped, jumps away or is left behind by
// fork holds nobody up for long. It therefore excludes only as a rule, and orders nothing. It is
// for sparing work that any number of threads could safely do at once.
#pragma once

#include "futex/clock.hpp"

namespace mw {

// A lease is on a place, which holds the time at which it was taken, or 0.
class Lease {
 public:
  Lease() = default;
  ~Lease() {
    if (place_ != nullptr) {
      shared(*place_).compare_exchange_strong(taken_at_, 0, kRelaxed);  // Unless it has lapsed.
    }
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  // For a thread that polls: unlike a try, it leaves the cache line shared.
  static bool is_free(const Nanos& place, Nanos term) { return is_over(load_hint(place), term); }

  bool try_take(Nanos& place, Nanos term) {
    Nanos seen = 0;
    taken_at_ = rough_now();
    const auto replace = [&] {
      return shared(place).compare_exchange_strong(seen, taken_at_, kRelaxed);
    };
    place_ = replace() || (is_over(seen, term) && replace()) ? &place : nullptr;
    return place_ != nullptr;
  }

 private:
  // A clock that steps back wraps, and ends the lease.
  static bool is_over(Nanos taken_at, Nanos term) {
    return taken_at == 0 || rough_now() - taken_at >= term;
  }

  Nanos* place_ = nullptr;
  Nanos taken_at_ = 0;
};

}  // namespace mw
