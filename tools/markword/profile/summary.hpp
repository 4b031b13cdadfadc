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
  [[nodiscard]] std::map<Ref, double> count_by_stack() const;  // The same stacks.

  [[nodiscard]] uint64_t average_ns() const { return count == 0 ? 0 : total_ns / count; }
};

// Takes tallies in the order of their roles.
Totals totals_of(std::span<const TallyEntry* const> tallies, Role role);

// How much locks were used, as estimated from a sample of their holds. Only ours have any.
struct Usage {
  uint64_t acquisitions = 0;  // 0 if it is not known.
  Sums holds{};               // A recursive entry is an acquisition, and no hold.

  Usage& operator+=(const Usage& other);

  [[nodiscard]] bool has_holds() const { return holds.count != 0; }
  [[nodiscard]] uint64_t average_hold_ns() const {
    return has_holds() ? holds.total_ns / holds.count : 0;
  }
};

// Two types each tell how a semaphore or a futex was used.
constexpr LockType family_of(LockType type) {
  return type == LockType::semaphore_lock ? LockType::semaphore
         : type == LockType::futex_lock   ? LockType::futex
                                          : type;
}

// One lock can have several entries. One address can be in several modules in turn, and on the heap
// be made into several locks.
using LockIdentity = std::tuple<Ref, uint64_t, LockType, Ref, Ref>;

inline LockIdentity identity_of(const LockEntry& lock) {
  const Ref maker = lock.place.module == 0 && lock.origin_made != 0 ? lock.origin : 0;
  return {lock.process, lock.address, family_of(lock.type), lock.place.module, maker};
}

struct LockSummary {
  LockEntry lock{};                            // With the figures of all its entries.
  std::span<const TallyEntry* const> tallies;  // In the order of their roles.

  [[nodiscard]] Totals of(Role role) const { return totals_of(tallies, role); }
  [[nodiscard]] Usage usage() const;
};

// Sorts locks or their classes: by total wait, then by time held, then by revocations. Of equal
// ones, the first comes first.
template <class Locks>
void rank(std::vector<Locks>& all, Role role) {
  std::vector<std::pair<std::tuple<uint64_t, uint64_t, uint64_t>, size_t>> order;
  order.reserve(all.size());
  for (const Locks& locks : all) {
    order.push_back(
        {{locks.of(role).total_ns, locks.usage().holds.total_ns, locks.of(Role::revoker).count},
         order.size()});
  }
  std::ranges::stable_sort(order, std::greater(), [](const auto& row) { return row.first; });
  std::vector<Locks> ranked;
  ranked.reserve(all.size());
  for (const auto& [weight, index] : order) {
    ranked.push_back(std::move(all[index]));
  }
  all = std::move(ranked);
}

// Points into its profile and into itself, so it is moved and never copied. Each list is ranked.
struct Summary {
  std::vector<const TallyEntry*> tallies;
  std::vector<LockSummary> contended;    // Or revoked.
  std::vector<LockSummary> uncontended;  // The others that were seen to be taken.
  std::vector<LockSummary> idle;
};

Summary summarize(const Profile& profile);

}  // namespace mw::profile
