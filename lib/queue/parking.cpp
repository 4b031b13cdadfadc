#include "lib/queue/parking.hpp"

#include "futex/fork.hpp"
#include "lib/policy/spinning.hpp"

namespace mw {
namespace {

// Lets the threads that are waiting for this CPU run, which is several times cheaper than parking
// and being woken.
bool try_to_yield() {
  if (!policy::may_yield()) {
    return false;
  }
  const Nanos start = rough_now();
  const bool yielded = optional_call(SYS_sched_yield) == 0;
  policy::note_yield(start);
  return yielded;
}

bool permit_comes_during(Spinner spinner, const ObjectWaiter& waiter, bool answer_is_near) {
  while (spinner.pause()) {
    const bool keeps_cpu = answer_is_near && policy::keeps_cpu(spinner.elapsed());
    if (!keeps_cpu && !try_to_yield() && !answer_is_near) {
      return false;
    }
    if (waiter.parker.has_permit()) {
      return true;
    }
  }
  return false;
}

template <class Sleep>
bool while_parked(ThreadRecord& self, const void* object, Sleep sleep) {
  events::park(object);
  store_hint(self.parked, true);
  const bool in_time = sleep();
  store_hint(self.parked, false);
  return in_time;
}

}  // namespace

// Each thread keeps its last waiter, so that most calls leave the shared pool alone.
ObjectWaiter* take_waiter(ThreadRecord& self, const void* object, WaiterState state, Need need) {
  const Node node = current_node();
  ObjectWaiter* waiter = shared(self.spare_waiter).exchange(nullptr);
  if (waiter != nullptr && waiter->node != node) {
    g_waiters.give_back(*waiter);
    waiter = nullptr;
  }
  if (waiter == nullptr) {
    waiter = g_waiters.take(node, need);
  }
  if (waiter == nullptr) {
    return nullptr;
  }
  // The push onto a queue publishes all this.
  waiter->parker.reset();
  waiter->fork_generation = fork_generation();
  waiter->thread = self.id;
  waiter->request = 0;
  store_hint(waiter->overtaken, false);
  store_hint(waiter->priority, 0);
  shared(waiter->object).store(object, kRelaxed);
  waiter->become(state, kRelaxed);
  return waiter;
}

ObjectWaiter& insist_on_waiter(ThreadRecord& self, const void* object, WaiterState state) {
  for (Nap nap;; nap.take()) {
    if (ObjectWaiter* waiter = take_waiter(self, object, state)) {
      return *waiter;
    }
  }
}

void give_back_waiter(ThreadRecord& self, ObjectWaiter& waiter) {
  waiter.become(WaiterState::unused, kRelaxed);  // It is in no queue.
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

bool unpark(ObjectWaiter& waiter) {
  events::unpark(shared(waiter.object).load(kRelaxed));
  return waiter.parker.unpark();
}

void spin_for_permit(ThreadRecord& self, const ObjectWaiter& waiter, bool first_in_line) {
  const bool answer_is_near = policy::may_spin() && first_in_line;
  const uint32_t failures = load_hint(self.failed_wait_spins);
  store_hint(self.awaits_signal, true);
  const bool came = waiter.parker.has_permit() ||
                    permit_comes_during(policy::signal_spinner(failures), waiter, answer_is_near);
  store_hint(self.awaits_signal, false);
  store_hint(self.failed_wait_spins, came ? 0 : failures + 1);
}

}  // namespace mw
