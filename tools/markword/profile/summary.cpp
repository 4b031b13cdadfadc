#include "tools/markword/profile/summary.hpp"

#include <algorithm>
#include <tuple>

namespace mw::profile {
namespace {

using Weights = std::map<Ref, double>;

void share_out(double amount, const Weights& weights, Weights& shares) {
  double whole = 0;
  for (const auto& [stack, weight] : weights) {
    whole += weight;
  }
  for (const auto& [stack, weight] : weights) {
    shares[stack] += amount * weight / whole;
  }
}

// The sum of each magnitude goes to the stacks that were sampled at that magnitude, or at the
// nearest one that has any. `least` is added to each weight, so that none is 0.
Weights by_stack(std::span<const TallyEntry* const> tallies, uint64_t Sums::*sum, double least) {
  std::map<int, double> sums_by_magnitude;
  std::map<int, Weights> samples_by_magnitude;
  for (const TallyEntry* tally : tallies) {
    const int magnitude = static_cast<int>(tally->magnitude);
    const auto amount = static_cast<double>(tally->sums.*sum);
    sums_by_magnitude[magnitude] += amount;
    if (tally->stack != 0) {
      samples_by_magnitude[magnitude][tally->stack] += amount + least;
    }
  }
  if (samples_by_magnitude.empty()) {
    samples_by_magnitude[0][0] = 1;
  }
  Weights shares;
  for (const auto& entry : sums_by_magnitude) {
    const auto distance = [&](const auto& samples) {
      return std::abs(samples.first - entry.first);
    };
    const auto nearest = std::ranges::min_element(samples_by_magnitude, {}, distance);
    share_out(entry.second, nearest->second, shares);
  }
  return shares;
}

void add_entry(LockEntry& sum, const LockEntry& entry) {
  if (entry.origin != 0 && (sum.origin == 0 || entry.origin_made > sum.origin_made)) {
    sum.origin = entry.origin;
    sum.origin_made = entry.origin_made;
  }
  sum.acquisitions += entry.acquisitions;
  add(sum.holds, entry.holds);
}

// One for each identity, in their order.
std::vector<LockEntry> distinct_locks(const Profile& profile) {
  std::vector<const LockEntry*> entries;
  for (const auto& [ref, lock] : profile.locks) {
    entries.push_back(&lock);
  }
  std::ranges::stable_sort(entries, {}, [](const LockEntry* lock) { return identity_of(*lock); });
  std::vector<LockEntry> locks;
  locks.reserve(entries.size());
  for (const LockEntry* entry : entries) {
    if (locks.empty() || identity_of(locks.back()) != identity_of(*entry)) {
      locks.push_back(*entry);
    } else {
      add_entry(locks.back(), *entry);
    }
  }
  // A sample in which the holder was preempted stands for as many holds as any other.
  const uint64_t duration_ns = profile.duration_ns();
  for (LockEntry& lock : locks) {
    if (lock.type != LockType::rwlock) {
      lock.holds.total_ns = std::min(lock.holds.total_ns, std::max(duration_ns, lock.holds.max_ns));
    }
  }
  return locks;
}

}  // namespace

std::map<Ref, uint64_t> Totals::ns_by_thread() const {
  std::map<Ref, uint64_t> sums;
  for (const TallyEntry* tally : tallies) {
    sums[tally->thread] += tally->sums.total_ns;
  }
  return sums;
}

Weights Totals::ns_by_stack() const { return by_stack(tallies, &Sums::total_ns, 1); }

Weights Totals::count_by_stack() const { return by_stack(tallies, &Sums::count, 1e-6); }

Totals totals_of(std::span<const TallyEntry* const> tallies, Role role) {
  const auto first = std::ranges::lower_bound(tallies, role, {}, &TallyEntry::role);
  Totals totals{.tallies = {first, std::ranges::upper_bound(tallies, role, {}, &TallyEntry::role)}};
  for (const TallyEntry* tally : totals.tallies) {
    totals.count += tally->sums.count;
    totals.total_ns += tally->sums.total_ns;
    totals.max_ns = std::max(totals.max_ns, tally->sums.max_ns);
  }
  return totals;
}

Usage& Usage::operator+=(const Usage& other) {
  acquisitions += other.acquisitions;
  add(holds, other.holds);
  return *this;
}

Usage LockSummary::usage() const {
  return lock.acquisitions == 0
             ? Usage{}
             : Usage{std::max(lock.acquisitions, of(Role::waiter).count), lock.holds};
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
  size_t end = 0;
  for (const LockEntry& entry : distinct_locks(profile)) {
    const size_t first = end;
    while (end < sorted.size() && sorted[end].first == identity_of(entry)) {
      ++end;
    }
    const LockSummary lock{entry, std::span(summary.tallies).subspan(first, end - first)};
    if (lock.of(Role::idle).count > 0) {
      summary.idle.push_back(lock);
    }
    if (lock.of(Role::waiter).count > 0 || lock.of(Role::revoker).count > 0) {
      summary.contended.push_back(lock);
    } else if (entry.acquisitions > 0) {
      summary.uncontended.push_back(lock);
    }
  }
  rank(summary.uncontended, Role::waiter);
  rank(summary.contended, Role::waiter);
  rank(summary.idle, Role::idle);
  return summary;
}

}  // namespace mw::profile
