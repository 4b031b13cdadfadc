#include "lib/queue/node_turn.hpp"

#include <utility>

namespace mw {

void NodeTurn::reset() {
  passes_ = 0;
  node_ = kNoNode;
  store_hint(settled_on_, kNoNode);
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
    store_hint(settled_on_, node_ == before ? node_ : kNoNode);
    ++passes_;
  } else {
    passes_ = kOver;
    store_hint(settled_on_, kNoNode);
  }
}

void NodeTurn::served(const ObjectWaiter& waiter) {
  const WaiterState state = waiter.load_state();
  if (ends_with(waiter) && (state == WaiterState::woken || state == WaiterState::granted)) {
    passes_ = 0;
    node_ = waiter.node;
    store_hint(settled_on_, node_);
  }
}

ObjectWaiter* NodeTurn::first_nearby(const WaiterList& list) const {
  ObjectWaiter* waiter = list.front();
  for (int reach = policy::reach_for_nearby_waiter(); waiter != nullptr && reach > 0;
       waiter = list.after(*waiter), --reach) {
    if (waiter->node == node_ && waiter->load_state() == WaiterState::queued) {
      return waiter;
    }
  }
  return nullptr;
}

}  // namespace mw
