// A POSIX condition variable: a WaitSet in eight bytes, for use with any kind of mutex.
#pragma once

#include "futex/object_waiter.hpp"
#include "futex/queue_lock.hpp"
#include "lib/base/private_export.hpp"

namespace mw {

struct ThreadRecord;

// How a wait gives up its mutex and takes it back. Both return 0 or an errno value.
struct WaitMutex {
  int (*release)(void* mutex);
  int (*reacquire)(void* mutex);
  void* mutex;
};

// Zero bytes are one with no waiters. A waiter that has been signalled never touches it again, and
// by then neither does its signaller.
class Condition {
 public:
  // A cancellation point. Returns 0, ETIMEDOUT, or an error from the mutex.
  int wait(const WaitMutex& mutex, Deadline deadline) MW_PRIVATE_EXPORT("condition_wait");

  // The same by a monitor's rules: it is no cancellation point, queue/interrupt.hpp can end it, and
  // a thread that jumps out is left without the mutex. EINVAL if another process waits here.
  int wait_interruptibly(ThreadRecord& self, const WaitMutex& mutex, Deadline deadline);

  // A waiter joins before it releases the mutex, and that release orders this load.
  [[nodiscard]] bool has_waiters() const { return shared(head_).load(kRelaxed) != 0; }

  void wake(bool all) MW_PRIVATE_EXPORT("condition_wake");

  // Exact, and false of waiters that are on their way out.
  bool is_waited_on();

  // Returns once no waiter will touch it again.
  void drain() MW_PRIVATE_EXPORT("condition_drain");

 private:
  class WaitSet;
  class Wait;

  // In `head_`: some waiters have no ObjectWaiter.
  static constexpr uint32_t kCrowd = uint32_t{1} << 31;

  int wait_in_crowd(const WaitMutex& mutex, Deadline deadline);

  QueueLock lock_;
  uint32_t head_;  // The first waiter's handle, and kCrowd.
};

static_assert(sizeof(Condition) == 8);

}  // namespace mw
