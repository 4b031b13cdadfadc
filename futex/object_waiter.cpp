#include "futex/object_waiter.hpp"

#include <utility>

namespace mw {

constinit WaiterPool g_waiters;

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
    if (!priorities_matter(load_hint(waiter->object))) {
      return waiter;
    }
    if (best == nullptr || load_hint(waiter->priority) > load_hint(best->priority)) {
      best = waiter;
    }
  }
  return best;
}

}  // namespace mw
