// Tarjan's search for strongly connected components, without recursion.
#include "tools/markword/components.hpp"

#include <algorithm>
#include <utility>

namespace mw {
namespace {

class ComponentSearch {
 public:
  ComponentSearch(Vertex vertices, const std::vector<Arc>& arcs)
      : arcs_(arcs), states_(vertices), next_arcs_(arcs.size()) {
    for (size_t arc = arcs.size(); arc-- > 0;) {
      next_arcs_[arc] = std::exchange(states_[arcs[arc].from].next_arc, arc);
    }
  }

  std::vector<std::vector<Vertex>> run() {
    for (Vertex root = 0; root < states_.size(); ++root) {
      if (states_[root].order == 0) {
        enter(root);
      }
      while (!path_.empty()) {
        step(path_.back());
      }
    }
    return std::move(components_);
  }

 private:
  static constexpr uint32_t kNoArc = UINT32_MAX;
  static constexpr uint32_t kSettled = UINT32_MAX;

  struct State {
    uint32_t next_arc = kNoArc;  // The first that has not been followed.
    uint32_t order = 0;          // Of its discovery, from 1; kSettled once its component is known.
    uint32_t lowest = 0;         // The least order that it is known to reach.
  };

  void enter(Vertex vertex) {
    states_[vertex].order = states_[vertex].lowest = ++discovered_;
    path_.push_back(vertex);
    unsettled_.push_back(vertex);
  }

  void step(Vertex vertex) {
    State& state = states_[vertex];
    if (state.next_arc != kNoArc) {
      const Vertex next = arcs_[state.next_arc].to;
      state.next_arc = next_arcs_[state.next_arc];
      if (states_[next].order == 0) {
        enter(next);
      }
      state.lowest = std::min(state.lowest, states_[next].order);
      return;
    }
    path_.pop_back();
    if (state.lowest == state.order) {
      settle(vertex);
    } else {
      uint32_t& lowest = states_[path_.back()].lowest;
      lowest = std::min(lowest, state.lowest);
    }
  }

  void settle(Vertex first) {
    auto member = unsettled_.end();
    do {
      states_[*--member].order = kSettled;
    } while (*member != first);
    if (unsettled_.end() - member > 1) {
      components_.emplace_back(member, unsettled_.end());
    }
    unsettled_.erase(member, unsettled_.end());
  }

  const std::vector<Arc>& arcs_;
  std::vector<State> states_;
  std::vector<uint32_t> next_arcs_;  // For each arc, the next from the same vertex.
  std::vector<Vertex> path_;
  std::vector<Vertex> unsettled_;
  uint32_t discovered_ = 0;
  std::vector<std::vector<Vertex>> components_;
};

}  // namespace

std::vector<std::vector<Vertex>> cyclic_components(Vertex vertices, const std::vector<Arc>& arcs) {
  return ComponentSearch(vertices, arcs).run();
}

}  // namespace mw
