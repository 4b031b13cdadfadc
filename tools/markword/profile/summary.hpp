// A profile's tallies, added up for each lock.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "tools/markword/profile/reader.hpp"

namespace mw::profile {

// The events of one role at one lock.
struct Totals {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t max_ns = 0;
  std::span<const TallyEntry* const> tallies;

  // In the order of the profile. 0 stands for the threads that it had no room to tell apart.
  [[nodiscard]] std::map<Ref, uint64_t> ns_by_thread() const;

  // Estimates that add up to total_ns. 0 is an unknown stack.
  [[nodiscard]] std::map<Ref, double> ns_by_stack() const;

  [[nodiscard]] uint64_t average_ns() const { return count == 0 ? 0 : total_ns / count; }
};

// One lock can have several entries, and one address several modules in turn.
using LockIdentity = std::tuple<Ref, uint64_t, LockType, Ref>;

inline LockIdentity identity_of(const LockEntry& lock) {
  return {lock.process, lock.address, lock.type, lock.place.module};
}

struct LockSummary {
  LockEntry lock{};
  std::span<const TallyEntry* const> tallies;  // In the order of their roles.

  [[nodiscard]] Totals of(Role role) const;
};

// Points into its profile and into itself, so it is moved and never copied.
struct Summary {
  std::vector<const TallyEntry*> tallies;
  std::vector<LockSummary> contended;  // Or revoked. The longest total wait comes first.
  std::vector<LockSummary> idle;       // Likewise.
};

Summary summarize(const Profile& profile);

}  // namespace mw::profile
