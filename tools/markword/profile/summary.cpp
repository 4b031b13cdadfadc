#include "tools/markword/profile/summary.hpp"

#include <algorithm>
#include <tuple>

namespace mw::profile {
namespace {

using Tallies = std::vector<const TallyEntry*>;
using Weights = std::map<Ref, double>;

void share_out(double nanoseconds, const Weights& weights, Weights& shares) {
  double whole = 0;
  for (const auto& [stack, weight] : weights) {
    whole += weight;
  }
  for (const auto& [stack, weight] : weights) {
    shares[stack] += nanoseconds * weight / whole;
  }
}

// The time of each magnitude goes to the stacks that were sampled at that magnitude, or at the
// nearest one that has any.
Weights estimate_stacks(const Tallies& tallies) {
  std::map<int, double> ns_by_magnitude;
  std::map<int, Weights> samples_by_magnitude;
  for (const TallyEntry* tally : tallies) {
    const int magnitude = static_cast<int>(tally->magnitude);
    ns_by_magnitude[magnitude] += static_cast<double>(tally->total_ns);
    if (tally->stack != 0) {
      samples_by_magnitude[magnitude][tally->stack] += static_cast<double>(tally->total_ns) + 1;
    }
  }
  if (samples_by_magnitude.empty()) {
    samples_by_magnitude[0][0] = 1;
  }
  Weights shares;
  for (const auto& entry : ns_by_magnitude) {
    const auto distance = [&](const auto& samples) {
      return std::abs(samples.first - entry.first);
    };
    const auto nearest = std::ranges::min_element(samples_by_magnitude, {}, distance);
    share_out(entry.second, nearest->second, shares);
  }
  return shares;
}

Totals add_up(const Tallies& tallies) {
  Totals totals;
  for (const TallyEntry* tally : tallies) {
    totals.count += tally->count;
    totals.total_ns += tally->total_ns;
    totals.max_ns = std::max(totals.max_ns, tally->max_ns);
    totals.ns_by_thread[tally->thread] += tally->total_ns;
  }
  totals.ns_by_stack = estimate_stacks(tallies);
  return totals;
}

void rank(std::vector<LockSummary>& locks, Role role) {
  std::ranges::stable_sort(locks, std::greater(), [=](const LockSummary& summary) {
    return std::pair(summary.of(role).total_ns, summary.of(Role::revoker).count);
  });
}

}  // namespace

Summary summarize(const Profile& profile) {
  // One lock can have several entries.
  using Identity = std::tuple<Ref, uint64_t, LockType>;
  std::map<Identity, std::array<Tallies, kRoles>> tallies_by_lock;
  std::map<Identity, LockEntry> locks;
  for (const auto& [ref, tally] : profile.tallies) {
    const LockEntry& lock = profile.locks.at(tally.lock);
    const Identity identity(lock.process, lock.address, lock.type);
    locks[identity] = lock;
    tallies_by_lock[identity][static_cast<size_t>(tally.role)].push_back(&tally);
  }

  Summary summary;
  for (const auto& [identity, tallies] : tallies_by_lock) {
    LockSummary lock{locks[identity], {}};
    std::ranges::transform(tallies, lock.by_role.begin(), add_up);
    if (lock.of(Role::idle).count > 0) {
      summary.idle.push_back(lock);
    }
    if (lock.of(Role::waiter).count > 0 || lock.of(Role::revoker).count > 0) {
      summary.contended.push_back(std::move(lock));
    }
  }
  rank(summary.contended, Role::waiter);
  rank(summary.idle, Role::idle);
  return summary;
}

}  // namespace mw::profile
