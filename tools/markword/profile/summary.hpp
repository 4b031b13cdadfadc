// A profile's tallies, added up for each lock.
#pragma once

#include <map>
#include <vector>

#include "tools/markword/profile/reader.hpp"

namespace mw::profile {

// The events of one role at one lock.
struct Totals {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t max_ns = 0;
  std::map<Ref, uint64_t> ns_by_thread;
  std::map<Ref, double> ns_by_stack;  // Estimates that add up to total_ns. 0 is an unknown stack.

  [[nodiscard]] uint64_t average_ns() const { return count == 0 ? 0 : total_ns / count; }
};

struct LockSummary {
  LockEntry lock{};
  std::array<Totals, kRoles> by_role;

  [[nodiscard]] const Totals& of(Role role) const { return by_role[static_cast<size_t>(role)]; }
};

struct Summary {
  std::vector<LockSummary> contended;  // Or revoked. The longest total wait comes first.
  std::vector<LockSummary> idle;       // Likewise.
};

Summary summarize(const Profile& profile);

}  // namespace mw::profile
