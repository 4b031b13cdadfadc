#include "tools/markword/profile/shared_locks.hpp"

#include "tools/markword/profile/summary.hpp"

namespace mw::profile {
namespace {

struct SharedLock {
  const LockEntry* first = nullptr;
  uint64_t waited_ns = 0;
  uint64_t blamed_ns = 0;
  uint64_t unweighed_releases = 0;
};

bool is_unweighed(const TallyEntry& tally) {
  return tally.role == Role::holder && tally.sums.count != 0 &&
         tally.sums.total_ns == tally.sums.count * kUnknownBlame;
}

}  // namespace

void join_shared_locks(Profile& profile) {
  std::map<std::pair<uint64_t, LockType>, SharedLock> shared;
  const auto key_of = [](const LockEntry& lock) {
    return std::pair(lock.address, family_of(lock.type));
  };
  for (const auto& [ref, tally] : profile.tallies) {
    if (is_unweighed(tally)) {
      shared[key_of(profile.locks.at(tally.lock))].unweighed_releases += tally.sums.count;
    }
  }
  for (auto& [ref, lock] : profile.locks) {
    if (const auto found = shared.find(key_of(lock)); found != shared.end()) {
      const LockEntry*& first = found->second.first;
      first = first != nullptr ? first : &lock;
      lock.process = first->process;
      lock.origin = first->origin;
      lock.origin_made = first->origin_made;
    }
  }
  for (const auto& [ref, tally] : profile.tallies) {
    if (const auto found = shared.find(key_of(profile.locks.at(tally.lock)));
        found != shared.end()) {
      found->second.waited_ns += tally.role == Role::waiter ? tally.sums.total_ns : 0;
      found->second.blamed_ns += tally.role == Role::holder ? tally.sums.total_ns : 0;
    }
  }
  for (auto& [ref, tally] : profile.tallies) {
    if (is_unweighed(tally)) {
      const SharedLock& lock = shared.at(key_of(profile.locks.at(tally.lock)));
      const uint64_t unblamed_ns = lock.waited_ns - std::min(lock.waited_ns, lock.blamed_ns);
      tally.sums.total_ns +=
          unblamed_ns / std::max<uint64_t>(lock.unweighed_releases, 1) * tally.sums.count;
    }
  }
}

}  // namespace mw::profile
