#include "tools/markword/profile/summary.hpp"

#include <algorithm>
#include <tuple>

namespace mw::profile {
namespace {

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

// Of equal ones, the first comes first.
void rank(std::vector<LockSummary>& locks, Role role) {
  using Weighed = std::pair<std::pair<uint64_t, uint64_t>, LockSummary>;
  std::vector<Weighed> weighed;
  weighed.reserve(locks.size());
  for (const LockSummary& lock : locks) {
    weighed.push_back({{lock.of(role).total_ns, lock.of(Role::revoker).count}, lock});
  }
  std::ranges::stable_sort(weighed, std::greater(), &Weighed::first);
  std::ranges::transform(weighed, locks.begin(), &Weighed::second);
}

}  // namespace

std::map<Ref, uint64_t> Totals::ns_by_thread() const {
  std::map<Ref, uint64_t> sums;
  for (const TallyEntry* tally : tallies) {
    sums[tally->thread] += tally->sums.total_ns;
  }
  return sums;
}

// The time of each magnitude goes to the stacks that were sampled at that magnitude, or at the
// nearest one that has any.
Weights Totals::ns_by_stack() const {
  std::map<int, double> ns_by_magnitude;
  std::map<int, Weights> samples_by_magnitude;
  for (const TallyEntry* tally : tallies) {
    const int magnitude = static_cast<int>(tally->magnitude);
    ns_by_magnitude[magnitude] += static_cast<double>(tally->sums.total_ns);
    if (tally->stack != 0) {
      samples_by_magnitude[magnitude][tally->stack] +=
          static_cast<double>(tally->sums.total_ns) + 1;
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

Totals LockSummary::of(Role role) const {
  const auto first = std::ranges::lower_bound(tallies, role, {}, &TallyEntry::role);
  Totals totals{.tallies = {first, std::ranges::upper_bound(tallies, role, {}, &TallyEntry::role)}};
  for (const TallyEntry* tally : totals.tallies) {
    totals.count += tally->sums.count;
    totals.total_ns += tally->sums.total_ns;
    totals.max_ns = std::max(totals.max_ns, tally->sums.max_ns);
  }
  return totals;
}

Summary summarize(const Profile& profile) {
  std::vector<std::pair<LockIdentity, const TallyEntry*>> sorted;
  for (const auto& [ref, tally] : profile.tallies) {
    sorted.emplace_back(identity_of(profile.locks.at(tally.lock)), &tally);
  }
  for (const TallyEntry& tally : profile.untallied) {
    sorted.emplace_back(identity_of(profile.locks.at(tally.lock)), &tally);
  }
  std::ranges::sort(sorted, {},
                    [](const auto& row) { return std::tie(row.first, row.second->role); });

  Summary summary;
  for (const auto& [identity, tally] : sorted) {
    summary.tallies.push_back(tally);
  }
  for (size_t first = 0, end = 0; first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end].first == sorted[first].first) {
      ++end;
    }
    const LockSummary lock{profile.locks.at(sorted[first].second->lock),
                           std::span(summary.tallies).subspan(first, end - first)};
    if (lock.of(Role::idle).count > 0) {
      summary.idle.push_back(lock);
    }
    if (lock.of(Role::waiter).count > 0 || lock.of(Role::revoker).count > 0) {
      summary.contended.push_back(lock);
    }
  }
  rank(summary.contended, Role::waiter);
  rank(summary.idle, Role::idle);
  return summary;
}

}  // namespace mw::profile
