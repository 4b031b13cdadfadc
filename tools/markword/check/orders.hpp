// Every order in which a thread has asked for a lock while it held others.
//
// The holds of an order are a path in a tree of *contexts*, which orders share. So a thread that
// takes n locks adds n contexts and n orders, though there are n² pairs among them.
#pragma once

#include <span>

#include "tools/markword/check/model.hpp"

namespace mw::checker {

using ContextId = uint32_t;
inline constexpr ContextId kNothingHeld = 0;

struct Context {
  Use hold;
  ContextId outer;  // It comes earlier in the table.
};

struct Order {
  Use wanted;
  Moment moment;
  ContextId context;
  bool is_after_wait;            // It takes a condition's mutex back.
  bool had_gate = false;         // It also held a lock that is gone, and has left its context.
  bool has_many_takers = false;  // More threads take it than are remembered.
};

class Orders {
 public:
  // With the thread's holds, less the wanted lock if that is being taken back.
  void add(const Thread& thread, const Use& wanted, Time now, bool is_after_wait);

  // The thread's holds have changed from this depth on.
  void invalidate(const Thread& thread, size_t depth);

  // Drops the locks that are gone, and the orders that repeat others. A lock in the middle of a
  // context leaves the rest as it is.
  void compact();

  [[nodiscard]] std::span<const Context> contexts() const { return contexts_; }
  [[nodiscard]] std::span<const Order> orders() const { return orders_; }  // The oldest first.
  [[nodiscard]] size_t size() const { return contexts_.size() + orders_.size(); }
  [[nodiscard]] size_t bytes() const;

 private:
  ContextId extend(ContextId outer, const Use& hold);
  void merge_contexts();
  void drop_repeats();

  std::vector<Context> contexts_{Context{}};
  std::vector<Order> orders_;
  std::unordered_map<const Thread*, std::vector<ContextId>> paths_;  // For each of its first holds.
};

}  // namespace mw::checker
