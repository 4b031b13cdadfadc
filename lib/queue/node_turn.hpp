// Keeps a contended lock, and so the data under it, on one NUMA node for a while.
//
// During a node's turn an exit prefers a successor on its own node, and contenders on other nodes
// leave the lock alone unless it falls idle. After the turn the queues are served in plain order,
// and the next turn begins only once a waiter from another node has had the lock. Barging cannot
// prolong a turn, so no node starves.
#pragma once

#include "futex/object_waiter.hpp"
#include "lib/policy/succession.hpp"
#include "lib/queue/runs.hpp"

namespace mw {

// Part of an ObjectMonitor, under its queue lock.
class NodeTurn {
 public:
  // Nobody is waiting, so the next pass begins a turn.
  void reset();

  // An exit is about to choose a successor.
  void pass(Nanos now);

  // A waiter is leaving the queues. It counts only if it was chosen as a successor.
  void served(const ObjectWaiter& waiter);

  // The first `queued` waiter on the exit's node, or null.
  // A search that resumes starts behind the other nodes' waiters that the last one passed over.
  // That is for EntryList, while it grows only at its end.
  ObjectWaiter* first_nearby(const WaiterList& list, bool resumes);

  // A real-time waiter never waits for its node's turn.
  [[nodiscard]] bool postpones(const ObjectWaiter& waiter) const {
    return passes_ > 0 && !is_over() && waiter.node != node_ && !waiter.is_real_time();
  }

  // This waiter would begin the next turn.
  [[nodiscard]] bool ends_with(const ObjectWaiter& waiter) const {
    return is_over() && waiter.node != node_;
  }

  // Whether contenders on this node should stand back. Needs no lock: a stale answer costs one of
  // them a moment, or the lock one move.
  [[nodiscard]] bool excludes(Node node) const { return excludes(verdict(), node); }

  // The same in a byte, for contenders that have no way to the monitor. Zero excludes nobody.
  [[nodiscard]] uint8_t verdict() const { return load_hint(settled_on_); }
  static uint8_t verdict_for(const ThreadRecord* owner) {
    return owner != nullptr ? in_favour_of(load_hint(owner->node)) : 0;
  }
  static bool excludes(uint8_t verdict, Node node) {
    return verdict != 0 && verdict != in_favour_of(node);
  }

 private:
  static constexpr Node kNoNode = kMaxNodes;
  static constexpr uint16_t kOver = UINT16_MAX;  // Of `passes_`.

  static uint8_t in_favour_of(Node node) { return node % UINT8_MAX + 1; }
  [[nodiscard]] bool is_over() const { return passes_ == kOver; }

  Nanos began_at_;
  const ObjectWaiter* passed_over_;  // In EntryList, or null.
  uint16_t passes_;
  Node node_;  // Of the turn's latest exit.

  // Set by two passes in a row on one node, so that a rally between two nodes is not slowed.
  uint8_t settled_on_;
};

// For a contender on `node` that finds a lock free, with this trace. If the lock was last in use on
// another node, watches it for a moment. True if somebody else takes it meanwhile. An inflated
// lock has its turn's verdict to go by, and any other one in favour of its last owner.
bool is_in_use_elsewhere(const Watchable auto& lock, uint64_t trace, uint8_t verdict, Node node) {
  return NodeTurn::excludes(verdict, node) && !stays_idle(lock, trace);
}

}  // namespace mw
