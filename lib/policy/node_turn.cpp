#include "lib/policy/node_turn.hpp"

#include <utility>

namespace mw {
namespace {

// How far an exit searches a queue. All of it may be on other nodes.
constexpr int kReach = 128;

}  // namespace

void NodeTurn::reset() {
  passes_ = 0;
  node_ = kNoNode;
  shared(settled_on_).store(kNoNode, kRelaxed);
}

void NodeTurn::pass(Nanos now) {
  if (!nodes_take_turns()) {
    reset();
    return;
  }
  if (passes_ == 0) {
    began_at_ = now;
  }
  if (passes_ < kMostPasses && now - began_at_ < kLongest) {
    const Node before = std::exchange(node_, current_node());
    shared(settled_on_).store(node_ == before ? node_ : kNoNode, kRelaxed);
    ++passes_;
  } else {
    passes_ = kMostPasses + 1;
    shared(settled_on_).store(kNoNode, kRelaxed);
  }
}

void NodeTurn::served(const ObjectWaiter& waiter) {
  const WaiterState state = waiter.load_state();
  if (ends_with(waiter) && (state == WaiterState::woken || state == WaiterState::granted)) {
    passes_ = 0;
    node_ = waiter.node;
    shared(settled_on_).store(node_, kRelaxed);
  }
}

ObjectWaiter* NodeTurn::first_nearby(const WaiterList& list) const {
  ObjectWaiter* waiter = list.front();
  for (int seen = 0; waiter != nullptr && seen < kReach; waiter = list.after(*waiter), ++seen) {
    if (waiter->node == node_ && waiter->load_state() == WaiterState::queued) {
      return waiter;
    }
  }
  return nullptr;
}

}  // namespace mw
