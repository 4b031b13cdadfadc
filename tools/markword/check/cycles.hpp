// Finds the cycles among lock orders that can really block. In such a cycle:
//
//   1. Each thread asks for a lock that the next holds, in a mode that keeps it out. A reader keeps
//      out a reader only if the lock prefers writers, and a third thread may be waiting to write.
//   2. No two threads hold one lock, unless both only read it. Such a *gate* lets one in at a time.
//   3. Any two of the calls may coincide, as may_coincide() tells.
//   4. All the locks exist at one time.
//
// Tries, calls with a deadline and re-entries make no order, as they do not block for good.
#pragma once

#include "tools/markword/check/finding.hpp"
#include "tools/markword/check/orders.hpp"

namespace mw::checker {

class CycleFinder {
 public:
  // With `any_thread`, rule 3 is left out.
  explicit CycleFinder(bool any_thread) : any_thread_(any_thread) {}

  // Adds the cycles that have been closed since the last call. Linear in the number of orders,
  // except for those that lie on some cycle of locks.
  void find(const Orders& orders, std::vector<Finding>& findings);

  // The orders whose search was given up, as there were too many ways to try.
  [[nodiscard]] uint64_t unfinished() const { return unfinished_; }
  [[nodiscard]] Ref first_unfinished() const { return first_unfinished_; }

 private:
  bool any_thread_;
  Time searched_until_ = 0;
  std::unordered_map<Ref, size_t> cycles_by_stack_;
  uint64_t unfinished_ = 0;
  Ref first_unfinished_ = 0;
};

}  // namespace mw::checker
