#include "lib/monitor/await.hpp"

#include <cerrno>
#include <optional>

#include "futex/cleanup.hpp"
#include "futex/fork.hpp"
#include "lib/monitor/entry.hpp"
#include "lib/monitor/inflation.hpp"
#include "lib/monitor/wait_set.hpp"
#include "lib/queue/interrupt.hpp"
#include "lib/queue/parking.hpp"

namespace mw {
namespace {

// One sleep of an await. Its waiter stays in the WaitSet throughout, where no notify can choose it,
// and so keeps the lock inflated.
class AwaitersSleep {
 public:
  AwaitersSleep(ThreadRecord& self, Lock lock, Predicate predicate)
      : self_(self),
        lock_(lock),
        awaiter_{predicate, insist_on_waiter(self, lock.word, WaiterState::awaiting)} {}

  // Returns 0 if it was woken.
  int take(Tenure tenure, Deadline deadline) {
    inflate_held(self_, lock_);
    add_awaiter(lock_, awaiter_, tenure);
    depth_ = release_fully(self_, lock_, lock_.load(), &awaiter_.waiter, tenure);
    return with_cleanup(abandon, this, [&] {
      blocked_.emplace(self_, lock_.word, BlockKind::monitor_wait);
      const int outcome = sleep_while(self_, awaiter_.waiter, WaiterState::awaiting, deadline);
      come_back();
      return outcome;
    });
  }

 private:
  void come_back() {
    blocked_.reset();
    resume(self_, lock_, depth_);
    if (awaiter_.waiter.fork_generation == fork_generation()) {
      remove_awaiter(lock_, awaiter_);
    }
    leave_wait_set(self_, lock_, awaiter_.waiter);
  }

  // The predicate is about to go with the stack, and an owner may be testing it. So even a thread
  // that jumps out needs the lock. Its release passes on any wake-up.
  static void abandon(void* sleep) {
    auto& left = *static_cast<AwaitersSleep*>(sleep);
    store_hint(left.self_.parked, false);
    left.awaiter_.waiter.change(WaiterState::awaiting, WaiterState::leaving);
    left.come_back();
    suspend(left.self_, left.lock_);
  }

  ThreadRecord& self_;
  const Lock lock_;
  Awaiter awaiter_;
  uint32_t depth_ = 0;
  std::optional<events::Blocked> blocked_;
};

}  // namespace

int await(ThreadRecord& self, Lock lock, Predicate predicate, Deadline deadline) {
  int outcome = 0;
  for (Tenure tenure = Tenure::may_have_changed_things; !predicate.holds(self);
       tenure = Tenure::woken_in_vain) {
    // One that is always woken while it spins would never hear of its deadline from the kernel.
    if (outcome == 0) {
      const bool is_late = tenure == Tenure::woken_in_vain && deadline.has_passed();
      outcome = reason_to_leave(self, is_late ? ETIMEDOUT : 0);
    }
    if (outcome != 0) {
      return outcome;
    }
    outcome = AwaitersSleep(self, lock, predicate).take(tenure, deadline);
    if (outcome == EINTR) {
      return EINTR;  // The flag has been taken, so this must be told even if the predicate holds.
    }
  }
  return 0;
}

}  // namespace mw
