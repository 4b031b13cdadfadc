#include "lib/queue/node_turn.hpp"

#include <utility>

namespace mw {

void NodeTurn::reset() {
  passes_ = 0;
  node_ = kNoNode;
  passed_over_ = nullptr;
  store_hint(settled_on_, 0);
}

void NodeTurn::pass(Nanos now) {
  if (!policy::nodes_take_turns()) {
    reset();
    return;
  }
  if (passes_ == 0) {
    began_at_ = now;
  }
  if (!is_over() && policy::turn_goes_on(passes_, now - began_at_)) {
    const Node before = std::exchange(node_, current_node());
    store_hint(settled_on_, node_ == before ? in_favour_of(node_) : 0);
    passed_over_ = node_ == before ? passed_over_ : nullptr;
    ++passes_;
  } else {
    passes_ = kOver;
    store_hint(settled_on_, 0);
  }
}

void NodeTurn::served(const ObjectWaiter& waiter) {
  if (passed_over_ == &waiter) {
    passed_over_ = nullptr;
  }
  const WaiterState state = waiter.load_state();
  if (ends_with(waiter) && (state == WaiterState::woken || state == WaiterState::granted)) {
    passes_ = 0;
    node_ = waiter.node;
    passed_over_ = nullptr;
    store_hint(settled_on_, in_favour_of(node_));
  }
}

ObjectWaiter* NodeTurn::first_nearby(const WaiterList& list, bool resumes) {
  bool all_elsewhere = resumes;
  ObjectWaiter* waiter =
      resumes && passed_over_ != nullptr ? list.after(*passed_over_) : list.front();
  for (int reach = policy::reach_for_nearby_waiter(); waiter != nullptr && reach > 0;
       waiter = list.after(*waiter), --reach) {
    if (waiter->node == node_ && waiter->load_state() == WaiterState::queued) {
      return waiter;
    }
    all_elsewhere = all_elsewhere && waiter->node != node_;
    passed_over_ = all_elsewhere ? waiter : passed_over_;
  }
  return nullptr;
}

}  // namespace mw
