#include "lib/thread/waiting.hpp"

#include <bit>

#include "futex/fork.hpp"
#include "futex/spin.hpp"
#include "lib/base/options.hpp"

namespace mw {
namespace {

// Long enough for a partner that is asleep to wake up and answer.
constexpr Nanos kWaitSpin = 20 * kMicrosecond;
constexpr uint32_t kRarestWaitSpin = 256;

// A partner that is running on another CPU answers sooner than a yield returns.
constexpr Nanos kQuickAnswer = kMicrosecond;

template <class Sleep>
bool while_parked(ThreadRecord& self, const void* object, Sleep sleep) {
  events::park(object);
  shared(self.parked).store(true, kRelaxed);
  const bool in_time = sleep();
  shared(self.parked).store(false, kRelaxed);
  return in_time;
}

}  // namespace

// Each thread keeps its last waiter, so that most calls leave the shared pool alone.
ObjectWaiter* take_waiter(ThreadRecord& self, const void* object, WaiterState state) {
  const Node node = current_node();
  ObjectWaiter* waiter = shared(self.spare_waiter).exchange(nullptr);
  if (waiter != nullptr && waiter->node != node) {
    g_waiters.give_back(*waiter);
    waiter = nullptr;
  }
  if (waiter == nullptr) {
    waiter = g_waiters.take(node);
  }
  if (waiter == nullptr) {
    return nullptr;
  }
  // The push onto a queue publishes all this.
  waiter->parker.reset();
  waiter->fork_generation = fork_generation();
  waiter->thread = self.id;
  waiter->request = 0;
  shared(waiter->overtaken).store(false, kRelaxed);
  shared(waiter->priority).store(0, kRelaxed);
  shared(waiter->object).store(object, kRelaxed);
  shared(waiter->state).store(state, kRelaxed);
  return waiter;
}

void give_back_waiter(ThreadRecord& self, ObjectWaiter& waiter) {
  shared(waiter.state).store(WaiterState::unused, kRelaxed);  // It is in no queue.
  if (ObjectWaiter* other = shared(self.spare_waiter).exchange(&waiter)) {
    g_waiters.give_back(*other);
  }
}

bool park(ThreadRecord& self, ObjectWaiter& waiter, Deadline deadline, Parker::Sleep sleep) {
  return while_parked(self, shared(waiter.object).load(kRelaxed), [&] {
    waiter.note_priority();
    return waiter.parker.park(deadline, sleep);
  });
}

bool park_on(ThreadRecord& self, const void* object, const uint32_t* word, uint32_t expected,
             Deadline deadline, uint32_t sleepers) {
  return while_parked(self, object,
                      [&] { return futex::wait(word, expected, deadline, sleepers); });
}

void unpark(ObjectWaiter& waiter) {
  events::unpark(shared(waiter.object).load(kRelaxed));
  waiter.parker.unpark();
}

bool may_spin() { return option(Option::spin) != 0 && other_cpus_are_active(); }

// After each failure in a row the next try comes twice as many waits later.
void spin_for_permit(ThreadRecord& self, const ObjectWaiter& waiter, bool first_in_line) {
  const uint32_t failures = self.failed_wait_spins++;
  const bool due = failures % kRarestWaitSpin == 0 ||
                   (failures < kRarestWaitSpin && std::bit_floor(failures) == failures);
  const bool answer_is_near = may_spin() && first_in_line;
  if (!due || option(Option::spin) == 0) {
    return;
  }
  for (Spinner spinner(kWaitSpin, 0, 0); !waiter.parker.has_permit();) {
    const bool keeps_cpu = answer_is_near && spinner.elapsed() < kQuickAnswer;
    if (!spinner.pause() || !(keeps_cpu || try_to_yield() || answer_is_near)) {
      return;
    }
  }
  self.failed_wait_spins = 0;
}

}  // namespace mw
