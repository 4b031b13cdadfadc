// The graph has a vertex for each lock and each context. Arcs lead from a lock to its holds, from a
// context to those within it, and on to the locks that are asked for there. Only an order inside a
// strongly connected component can be on a cycle. From each new one, a breadth-first search follows
// the older orders that fit with its path so far.
#include "tools/markword/check/cycles.hpp"

#include <algorithm>
#include <set>

#include "tools/markword/components.hpp"

namespace mw::checker {
namespace {

// The problem is NP-complete, so the search is bounded.
constexpr size_t kMostPathsToLock = 256;
constexpr size_t kMostCyclesOfOrder = 8;
constexpr size_t kMostCyclesOfStack = 64;  // Further ones are the same code on other locks.
constexpr int64_t kStepsOfReview = 100'000'000;
constexpr int64_t kStepsOfNewOrder = 1000;

// An order, seen as leading away from one of the locks that it holds.
struct Edge {
  const Order* order;
  const Use* held;
};

// The edges that leave a lock, and what they all have in common. Most components are harmless for
// one such reason, which spares the search from trying each edge.
struct Exits {
  std::vector<Edge> edges;  // The oldest first.
  const Thread* only_thread = nullptr;
  std::vector<const Lock*> gates;
};

class OrderGraph {
 public:
  explicit OrderGraph(const Orders& orders) : contexts_(orders.contexts()) { add_arcs(orders); }

  [[nodiscard]] size_t vertices() const { return components_.size(); }

  [[nodiscard]] bool is_cyclic(const Order& order) const {
    return are_together(order.context, order.wanted.lock->vertex);
  }

  // Innermost first.
  template <class Visit>
  void for_each_hold(const Order& order, Visit visit) const {
    for (ContextId id = order.context; id != kNothingHeld; id = contexts_[id].outer) {
      visit(contexts_[id].hold);
    }
  }

  const Exits& exits_of(const Lock& lock, int64_t& steps) {
    const auto [entry, is_new] = exits_.try_emplace(lock.vertex);
    if (is_new) {
      entry->second.edges = edges_from(lock, steps);
      summarise(entry->second, steps);
    }
    return entry->second;
  }

  // The orders that ask for a lock that prefers writers.
  const std::vector<const Order*>& callers_of(const Lock& lock) { return callers_[lock.vertex]; }

 private:
  // The number that a lock has from an earlier graph may be anything.
  Vertex vertex_of(Lock& lock) {
    if (const size_t index = lock.vertex - contexts_.size();
        index >= locks_.size() || locks_[index] != &lock) {
      lock.vertex = contexts_.size() + locks_.size();
      locks_.push_back(&lock);
    }
    return lock.vertex;
  }

  void add_arcs(const Orders& orders) {
    std::vector<Arc> arcs;
    for (ContextId id = 1; id < contexts_.size(); ++id) {
      arcs.push_back({vertex_of(*contexts_[id].hold.lock), id});
      arcs.push_back({contexts_[id].outer, id});
    }
    const size_t to_contexts = arcs.size();
    for (const Order& order : orders.orders()) {
      arcs.push_back({order.context, vertex_of(*order.wanted.lock)});
    }
    components_.resize(contexts_.size() + locks_.size());
    uint32_t number = 0;
    for (const std::vector<Vertex>& members : cyclic_components(components_.size(), arcs)) {
      ++number;
      for (const Vertex member : members) {
        components_[member] = number;
      }
    }
    for (const Arc arc : std::span(arcs).first(to_contexts)) {
      if (are_together(arc.from, arc.to)) {
        contexts_after_[arc.from].push_back(arc.to);
      }
    }
    for (const Order& order : orders.orders()) {
      if (is_cyclic(order)) {
        orders_in_[order.context].push_back(&order);
      }
      if (const Lock& lock = *order.wanted.lock;
          lock.has(kPrefersWriters) && components_[lock.vertex] != 0) {
        callers_[lock.vertex].push_back(&order);
      }
    }
  }

  [[nodiscard]] bool are_together(Vertex one, Vertex other) const {
    return components_[one] != 0 && components_[one] == components_[other];
  }

  std::vector<Edge> edges_from(const Lock& lock, int64_t& steps) {
    std::vector<Edge> edges;
    for (const ContextId hold : contexts_after_[lock.vertex]) {
      for (std::vector<ContextId> open{hold}; !open.empty(); --steps) {
        const ContextId context = open.back();
        open.pop_back();
        for (const Order* order : orders_in_[context]) {
          edges.push_back({order, &contexts_[hold].hold});
        }
        std::ranges::copy(contexts_after_[context], std::back_inserter(open));
      }
    }
    std::ranges::sort(edges, {}, [](const Edge& edge) { return edge.order->moment.at; });
    steps -= 10 * std::ssize(edges);  // They take memory too.
    return edges;
  }

  void summarise(Exits& exits, int64_t& steps) const {
    constexpr size_t kMostGates = 4;
    for (const Edge& edge : exits.edges) {
      const bool is_first = &edge == exits.edges.data();
      const Thread* thread = edge.order->has_many_takers ? nullptr : edge.order->moment.thread;
      exits.only_thread = is_first || exits.only_thread == thread ? thread : nullptr;
      if (is_first || !exits.gates.empty()) {
        std::vector<const Lock*> gates;
        for_each_hold(*edge.order, [&](const Use& hold) {
          if (--steps, !hold.shared && &hold != edge.held &&
                           (is_first || std::ranges::count(exits.gates, hold.lock.get()) > 0)) {
            gates.push_back(hold.lock.get());
          }
        });
        exits.gates.assign(gates.end() - std::min(gates.size(), kMostGates), gates.end());
      }
      if (steps < 0) {
        exits.gates.clear();
      }
    }
  }

  std::span<const Context> contexts_;
  std::vector<const Lock*> locks_;    // Their vertices follow those of the contexts.
  std::vector<uint32_t> components_;  // By vertex. 0 for one that is on no cycle.
  std::unordered_map<Vertex, std::vector<ContextId>> contexts_after_;
  std::unordered_map<ContextId, std::vector<const Order*>> orders_in_;
  std::unordered_map<Vertex, std::vector<const Order*>> callers_;
  std::unordered_map<Vertex, Exits> exits_;
};

class CycleSearch {
 public:
  CycleSearch(OrderGraph& graph, bool any_thread, int64_t steps)
      : graph_(graph), any_thread_(any_thread), steps_(steps), marks_(graph.vertices()) {}

  // The cycles through `start`, as things stood at `horizon`. False if some ways were not tried.
  bool run(const Order& start, Time horizon, std::vector<Finding>& found) {
    if (steps_ < 0) {
      return false;
    }
    ++search_;
    horizon_ = horizon;
    is_complete_ = true;
    lock_sets_.clear();
    paths_.assign(1, {{&start, nullptr}, 0});
    graph_.for_each_hold(start, [&](const Use& hold) { mark_of(*hold.lock).start_hold = &hold; });
    for (size_t path = 0; path < paths_.size() && lock_sets_.size() < kMostCyclesOfOrder; ++path) {
      if (steps_ < 0) {
        return false;
      }
      if (!close(path, found)) {
        extend(path);
      }
    }
    return is_complete_ || !lock_sets_.empty();
  }

  [[nodiscard]] bool has_used(const Order& order) const { return used_.contains(&order); }

 private:
  struct Path {
    Edge last;
    size_t rest;  // The path that it extends. The first is `start` alone.
  };

  struct Mark {
    uint64_t search = 0;
    const Use* start_hold = nullptr;
    size_t arrivals = 0;
    uint64_t held_on = 0;  // The visit whose path holds the lock.
    bool is_held_shared = false;
  };

  Mark& mark_of(const Lock& lock) {
    Mark& mark = marks_[lock.vertex];
    --steps_;
    return mark.search == search_ ? mark : mark = {.search = search_};
  }

  template <class Visit>
  void for_each_edge(size_t path, Visit visit) {
    for (; visit(paths_[path].last), --steps_, path != 0; path = paths_[path].rest) {
    }
  }

  void mark_holds(size_t path) {
    ++visit_;
    for_each_edge(path, [&](Edge edge) {
      graph_.for_each_hold(*edge.order, [&](const Use& hold) {
        Mark& mark = mark_of(*hold.lock);
        mark.held_on = visit_;
        mark.is_held_shared = hold.shared;
      });
    });
  }

  // Rules 2 and 3, for a path whose holds are marked. Two gates that are gone may have been one.
  bool fits(const Order& order, size_t path) {
    bool does = true;
    graph_.for_each_hold(order, [&](const Use& hold) {
      const Mark& mark = mark_of(*hold.lock);
      does &= mark.held_on != visit_ || (mark.is_held_shared && hold.shared);
    });
    for_each_edge(path, [&](Edge edge) {
      const Order& other = *edge.order;
      does = does && !(order.had_gate && other.had_gate) &&
             (any_thread_ || may_coincide(order.moment, other.moment) ||
              (order.moment.thread == other.moment.thread &&
               (order.has_many_takers || other.has_many_takers)));
    });
    return does;
  }

  // Rules 1 and 4 for each lock of a cycle. Adds the writers that it depends on.
  bool add_writers(size_t path, Finding& finding) {
    const size_t length = finding.parts.size();
    for (size_t i = 0; i < length; ++i) {
      const Use wanted = finding.parts[i].call;
      if (wanted.shared && finding.parts[(i + 1) % length].held.shared) {
        const auto& callers = graph_.callers_of(*wanted.lock);
        const auto writer = std::ranges::find_if(callers, [&](const Order* order) {
          return !order->wanted.shared && order->moment.at <= horizon_ && fits(*order, path);
        });
        if (writer == callers.end()) {
          return false;
        }
        finding.parts.push_back({(*writer)->moment.thread, {}, Action::locks, (*writer)->wanted});
      }
    }
    return true;
  }

  [[nodiscard]] bool may_block(const Use& wanted, const Use& held) const {
    return wanted.lock->gone > horizon_ &&
           (wanted.excludes(held) || wanted.lock->has(kPrefersWriters));
  }

  bool close(size_t path, std::vector<Finding>& found) {
    const Use& wanted = paths_[path].last.order->wanted;
    const Use* start_hold = mark_of(*wanted.lock).start_hold;
    if (start_hold == nullptr || !may_block(wanted, *start_hold)) {
      return false;
    }
    Finding finding{Kind::lock_order, {}};
    std::set<const Lock*> locks;
    for_each_edge(path, [&](Edge edge) {
      const Order& order = *edge.order;
      finding.parts.push_back({order.moment.thread, edge.held != nullptr ? *edge.held : *start_hold,
                               order.is_after_wait ? Action::retakes : Action::locks,
                               order.wanted});
      locks.insert(order.wanted.lock.get());
    });
    std::reverse(finding.parts.begin(), finding.parts.end() - 1);  // The newest order comes last.
    mark_holds(path);
    if (!add_writers(path, finding)) {
      return false;
    }
    if (lock_sets_.insert(std::move(locks)).second) {
      for_each_edge(path, [&](Edge edge) { used_.insert(edge.order); });
      found.push_back(std::move(finding));
    }
    return true;
  }

  void extend(size_t path) {
    const Order& last = *paths_[path].last.order;
    const Exits& exits = graph_.exits_of(*last.wanted.lock, steps_);
    mark_holds(path);
    bool is_hopeless = std::ranges::any_of(
        exits.gates, [&](const Lock* gate) { return mark_of(*gate).held_on == visit_; });
    for_each_edge(path, [&](Edge edge) {
      is_hopeless |= !any_thread_ && !edge.order->has_many_takers &&
                     edge.order->moment.thread == exits.only_thread;
    });
    for (const Edge& edge : exits.edges) {
      if (is_hopeless || --steps_ < 0 || edge.order->moment.at > horizon_) {
        return;
      }
      if (may_block(last.wanted, *edge.held) && fits(*edge.order, path) &&
          !asks_for(path, *edge.order->wanted.lock)) {
        if (++mark_of(*edge.order->wanted.lock).arrivals <= kMostPathsToLock) {
          paths_.push_back({edge, path});
        } else {
          is_complete_ = false;
        }
      }
    }
  }

  bool asks_for(size_t path, const Lock& lock) {
    bool does = false;
    for_each_edge(path, [&](Edge edge) { does |= edge.order->wanted.lock.get() == &lock; });
    return does;
  }

  OrderGraph& graph_;
  bool any_thread_;
  int64_t steps_;  // That are left.
  std::vector<Mark> marks_;
  std::set<const Order*> used_;

  uint64_t search_ = 0;
  uint64_t visit_ = 0;
  Time horizon_ = 0;
  bool is_complete_ = true;
  std::vector<Path> paths_;
  std::set<std::set<const Lock*>> lock_sets_;  // Of the cycles that this search has found.
};

}  // namespace

void CycleFinder::find(const Orders& orders, std::vector<Finding>& findings) {
  const std::span<const Order> all = orders.orders();
  const std::span fresh(
      std::ranges::upper_bound(all, searched_until_, {},
                               [](const Order& order) { return order.moment.at; }),
      all.end());
  if (fresh.empty()) {
    return;
  }
  searched_until_ = all.back().moment.at;
  OrderGraph graph(orders);
  CycleSearch search(graph, any_thread_, kStepsOfReview + kStepsOfNewOrder * std::ssize(fresh));
  const auto search_from = [&](const Order& start, Time horizon) {
    if (!graph.is_cyclic(start) || cycles_by_stack_[start.wanted.stack] >= kMostCyclesOfStack) {
      return;
    }
    const size_t before = findings.size();
    if (!search.run(start, horizon, findings) && !search.has_used(start) && unfinished_++ == 0) {
      first_unfinished_ = start.wanted.stack;
    }
    cycles_by_stack_[start.wanted.stack] += findings.size() - before;
  };
  // The newest first: on a long cycle, only its search gets all the way round.
  const size_t first_found = findings.size();
  for (size_t left = fresh.size(); left > 0; --left) {
    const Order* order = &fresh[left - 1];
    search_from(*order, order->moment.at);
    if (order->wanted.shared || !order->wanted.lock->has(kPrefersWriters)) {
      continue;
    }
    for (const Order* reader : graph.callers_of(*order->wanted.lock)) {
      if (reader->wanted.shared && reader->moment.at < order->moment.at &&
          !search.has_used(*reader)) {
        search_from(*reader, order->moment.at);
      }
    }
  }
  std::reverse(findings.begin() + first_found, findings.end());
}

}  // namespace mw::checker
