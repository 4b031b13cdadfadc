#include "lib/observe/profile/origins.hpp"

#include "futex/clock.hpp"
#include "futex/sandbox.hpp"
#include "lib/base/time_budget.hpp"
#include "lib/observe/profile/stacks.hpp"

namespace mw::profile {
namespace {

// Enough to get through the wrappers of a lock in a program that is not optimised.
constexpr uint32_t kOriginFrames = 12;

// A few thousand stacks at once, and then half a percent of one CPU.
constexpr Nanos kDebt = 3000 * kMillisecond;
constexpr TimeBudget::Terms kTerms{.ratio = 200, .savings = 0, .longest = 10 * kMicrosecond};
constinit TimeBudget g_making{kTerms};
constinit TimeBudget g_using{kTerms};

// Unwinding makes a futex call. A thread that never waits may be under a filter that allows none.
Ref short_stack(TimeBudget& budget, Room room) {
  const Nanos start = rough_now();
  if (!budget.allows_with_debt(start, kDebt) || !g_arena.has(room)) {
    return 0;
  }
  const Permit permit(Confinement::inherited);
  const Ref stack = permit ? record_stack(kOriginFrames, room) : 0;
  budget.charge(start, std::max(start, rough_now()));
  return stack;
}

}  // namespace

// Beyond the budget, a call from the same instruction at the same depth stands for the same stack.
// That is remembered like a lock, at an address that no lock has.
void note_maker(const void* lock, const void* caller) {
  const Key depth = key_of(reinterpret_cast<uintptr_t>(caller),
                           reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  const auto* const call = reinterpret_cast<const void*>(depth | Key{1} << 63);
  const Ref stack = short_stack(g_making, Room::thread);
  if (stack != 0) {
    g_arena.set_maker(call, stack);
  }
  g_arena.set_maker(lock, stack != 0 ? stack : g_arena.maker_of(call));
}

void find_origin(LockEntry& lock) {
  if (const Ref stack = short_stack(g_using, Room::thread)) {
    cas(lock.origin, 0, stack);
  }
}

}  // namespace mw::profile
