// Lets an expensive action take a fixed share of the time. Each use runs up a debt, which time that
// passes pays off.
#pragma once

#include <algorithm>

#include "arch/port.hpp"

namespace mw {

// Every access is relaxed: a lost update is one use that came free.
class alignas(kCacheLine) TimeBudget {
 public:
  struct Terms {
    Nanos ratio;    // A use may take one part in this many.
    Nanos savings;  // How much time that passed unused can be spent later.
    Nanos longest;  // A longer use was preempted, and the rest is not its doing.
  };

  constexpr explicit TimeBudget(Terms terms) : terms_(terms) {}

  [[nodiscard]] bool allows(Nanos now) const { return now >= load_hint(paid_off_at_); }

  // For an action that may be allowed to run ahead of the budget.
  [[nodiscard]] bool allows_with_debt(Nanos now, Nanos debt) const { return allows(now + debt); }

  // The use's own time pays off nothing, or slow ones would never exhaust the budget.
  void charge(Nanos start, Nanos end) {
    const Nanos took = end - start;
    const Nanos from = std::max(load_hint(paid_off_at_), start - std::min(start, terms_.savings));
    store_hint(paid_off_at_, from + std::min(took, terms_.savings) +
                                 terms_.ratio * std::min(took, terms_.longest));
  }

 private:
  Terms terms_;
  Nanos paid_off_at_ = 0;
};

}  // namespace mw
