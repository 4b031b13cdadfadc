// Groups locks by class, so that many of one kind rank as the one culprit that they are.
//
// A class is the locks that were made at one place in the code, or else are used there, in any
// process. Locks in static storage must also be parts of one variable.
#pragma once

#include "tools/markword/profile/purposes.hpp"

namespace mw::profile {

struct LockClass {
  std::vector<const LockSummary*> locks;   // The worst first.
  std::vector<const TallyEntry*> tallies;  // Theirs, in the order of the roles.
  const LockSummary* typical = nullptr;    // The worst of those with the commonest origin.

  [[nodiscard]] const LockSummary& worst() const { return *locks.front(); }
  [[nodiscard]] Totals of(Role role) const { return totals_of(tallies, role); }
  [[nodiscard]] Usage usage() const;
};

// These point into the summary.
struct Classes {
  Classes(const Summary& summary, const Purposes& purposes, Names& names);

  // By total wait. Those that nobody waited for come last, by the time that they were held.
  std::vector<LockClass> locks;
  std::vector<LockClass> idle;
};

// The frames that say where a lock comes from, innermost first. Empty if that is not known.
Stack origin_of(const LockSummary& lock, Names& names);

// "500 locks made in make_bucket (table.c:12)", or the name of its only lock.
std::string name_of(const LockClass& locks, Role role, Names& names);

// One that holds from run to run: "table", "heap object made in make_bucket (table.c:12)".
std::string lasting_name_of(const LockClass& locks, Names& names);

}  // namespace mw::profile
