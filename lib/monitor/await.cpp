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

// Not inlined, so that a predicate which holds at once costs no more than its test.
[[gnu::noinline]] int sleep_until_true(ThreadRecord& self, Lock lock, Predicate predicate,
                                       Deadline deadline) {
  int outcome = reason_to_leave(self);
  for (Tenure tenure = Tenure::may_have_changed_things; outcome == 0;
       tenure = Tenure::woken_in_vain) {
    outcome = AwaitersSleep(self, lock, predicate).take(tenure, deadline);
    // An interrupt has been taken, so it must be told even if the predicate holds.
    if (outcome != EINTR && predicate.holds(self)) {
      return 0;
    }
    // A thread that is woken each time before it parks would never get a time-out from the kernel.
    if (outcome == 0) {
      outcome = reason_to_leave(self, deadline.has_passed() ? ETIMEDOUT : 0);
    }
  }
  return outcome;
}

}  // namespace

int await(ThreadRecord& self, Lock lock, Predicate predicate, Deadline deadline) {
  return predicate.holds(self) ? 0 : sleep_until_true(self, lock, predicate, deadline);
}

}  // namespace mw
