#include "tools/markword/profile/purposes.hpp"

#include <set>

#include "tools/markword/mechanisms.hpp"

namespace mw::profile {
namespace {

// What is known of one semaphore or futex.
struct Evidence {
  uint64_t lock_samples = 0;
  uint64_t idle_samples = 0;
  bool has_other_values = false;  // Than those that a lock is waited for with.
  std::set<Ref> waiters;
  uint64_t ended = 0;  // A futex's wake-ups, or the time that a semaphore's posts have ended.
  uint64_t ended_in_turn = 0;

  void add_waker(LockType type, const TallyEntry& tally) {
    const bool is_futex = family_of(type) == LockType::futex;
    const uint64_t weight = is_futex ? tally.sums.count : tally.sums.total_ns;
    ended += weight;
    if (is_futex ? waiters.contains(tally.thread) : type == LockType::semaphore_lock) {
      ended_in_turn += weight;
    }
  }

  [[nodiscard]] bool is_idle(LockType type) const {
    if (lock_samples + idle_samples > 0) {
      return idle_samples > lock_samples;
    }
    return (type == LockType::semaphore || has_other_values) && ended_in_turn <= ended / 2;
  }
};

}  // namespace

Purposes::Purposes(Profile& profile, Names& names) {
  std::map<LockIdentity, Evidence> evidence;
  const auto is_in_doubt = [](const LockEntry& lock) {
    return family_of(lock.type) == LockType::semaphore || family_of(lock.type) == LockType::futex;
  };
  const auto mechanism_of = [&](const LockEntry& lock, Ref stack) {
    return family_of(lock.type) == LockType::futex ? mechanism_in(names.whole_stack(stack))
                                                   : std::nullopt;
  };

  // Takes a function of a lock, a thread and a stack, which says whether such a wait is idle.
  const auto for_each_wait = [&](auto is_idle) {
    const auto judge = [&](TallyEntry& tally) {
      const LockEntry& lock = profile.locks.at(tally.lock);
      if (tally.role == Role::waiter && is_in_doubt(lock) &&
          is_idle(lock, tally.thread, tally.stack)) {
        tally.role = Role::idle;
      }
    };
    for (auto& [ref, tally] : profile.tallies) {
      judge(tally);
    }
    std::ranges::for_each(profile.untallied, judge);
    for (auto& [ref, thread] : profile.threads) {
      if (Wait& wait = thread.parked; wait.lock != 0) {
        const LockEntry& lock = profile.locks.at(wait.lock);
        wait = is_in_doubt(lock) && is_idle(lock, ref, wait.stack) ? Wait{} : wait;
      }
    }
  };

  for_each_wait([&](const LockEntry& lock, Ref thread, Ref stack) {
    Evidence& known = evidence[identity_of(lock)];
    known.waiters.insert(thread);
    known.has_other_values |= lock.type == LockType::futex;
    Kinds& kinds = kinds_[identity_of(lock)];
    if (const auto mechanism = mechanism_of(lock, stack)) {
      known.lock_samples += static_cast<int>(mechanism->purpose == Purpose::lock);
      known.idle_samples += static_cast<int>(mechanism->purpose == Purpose::idle);
      kinds.as_lock = mechanism->purpose != Purpose::idle ? mechanism->name : kinds.as_lock;
      kinds.as_idle = mechanism->purpose != Purpose::lock ? mechanism->name : kinds.as_idle;
    }
    return false;
  });

  for (const auto& [ref, tally] : profile.tallies) {
    const LockEntry& lock = profile.locks.at(tally.lock);
    if (const auto known = evidence.find(identity_of(lock));
        tally.role == Role::holder && known != evidence.end()) {
      known->second.add_waker(lock.type, tally);
    }
  }

  for_each_wait([&](const LockEntry& lock, Ref /*thread*/, Ref stack) {
    const auto mechanism = mechanism_of(lock, stack);
    return mechanism && mechanism->purpose != Purpose::either
               ? mechanism->purpose == Purpose::idle
               : evidence.at(identity_of(lock)).is_idle(family_of(lock.type));
  });
}

std::string_view Purposes::kind_of(const LockEntry& lock, Role role) const {
  const auto kinds = kinds_.find(identity_of(lock));
  const std::string_view named = kinds == kinds_.end() ? ""
                                 : role == Role::idle  ? kinds->second.as_idle
                                                       : kinds->second.as_lock;
  return named.empty() ? name_of(lock.type) : named;
}

}  // namespace mw::profile
