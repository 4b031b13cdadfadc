#include "futex/object_waiter.hpp"

#include <sched.h>

#include <utility>

namespace mw {
namespace {

bool g_priorities_matter = false;

}  // namespace

constinit WaiterPool g_waiters;

// Priorities are relaxed throughout: one that is read too early belongs to a thread that is not
// asleep yet, and so has no place in the order.
bool priorities_matter() { return shared(g_priorities_matter).load(kRelaxed); }

void ObjectWaiter::note_priority() {
  sched_param scheduling{};
  system_call(SYS_sched_getparam, 0, &scheduling);
  shared(priority).store(static_cast<uint8_t>(scheduling.sched_priority), kRelaxed);
  if (scheduling.sched_priority > 0 && !priorities_matter()) {
    shared(g_priorities_matter).store(true, kRelaxed);
  }
}

void WaiterList::append(WaiterList& other) {
  ObjectWaiter* first = std::exchange(other.head_, nullptr);
  if (head_ == nullptr) {
    head_ = first;
  } else if (first != nullptr) {
    head_->previous->next = first;
    first->previous->next = head_;
    std::swap(head_->previous, first->previous);
  }
}

void WaiterList::prepend(WaiterList& other) {
  other.append(*this);
  std::swap(head_, other.head_);
}

void WaiterList::append_reversed(WaiterList& other) {
  while (!other.empty()) {
    ObjectWaiter& last = *other.head_->previous;
    other.remove(last);
    push_back(last);
  }
}

void WaiterList::remove(ObjectWaiter& waiter) {
  if (head_ == &waiter) {
    head_ = after(waiter);
  }
  waiter.previous->next = waiter.next;
  waiter.next->previous = waiter.previous;
}

ObjectWaiter* WaiterList::most_urgent(WaiterState state) const {
  ObjectWaiter* best = nullptr;
  for (ObjectWaiter* waiter = head_; waiter != nullptr; waiter = after(*waiter)) {
    if (waiter->load_state() != state) {
      continue;
    }
    if (!priorities_matter()) {
      return waiter;
    }
    if (best == nullptr ||
        shared(waiter->priority).load(kRelaxed) > shared(best->priority).load(kRelaxed)) {
      best = waiter;
    }
  }
  return best;
}

}  // namespace mw
