// Tarjan's search for strongly connected components, without recursion. Groups are vertices too, so
// that many threads behind many others do not take an edge for each pair.
#include "tools/markword/dump/deadlocks.hpp"

#include <algorithm>

namespace mw::dump {
namespace {

class Search {
 public:
  explicit Search(const LockGraph& graph) : vertices_(graph.groups.size()) {
    std::map<pid_t, size_t> waiters;
    for (const auto& [tid, thread] : graph.threads) {
      if (thread.wait && thread.wait->behind) {
        waiters[tid] = vertices_.size();
        vertices_.push_back({.thread = tid, .successors = {*thread.wait->behind}});
      }
    }
    for (size_t group = 0; group < graph.groups.size(); ++group) {
      for (const pid_t tid : graph.groups[group]) {
        if (const auto waiter = waiters.find(tid); waiter != waiters.end()) {
          vertices_[group].successors.push_back(waiter->second);
        }
      }
    }
  }

  std::vector<Deadlock> run() {
    for (Vertex& root : vertices_) {
      if (root.thread && root.order == 0) {
        enter(root);
      }
      while (!path_.empty()) {
        step(*path_.back());
      }
    }
    return std::move(deadlocks_);
  }

 private:
  static constexpr size_t kSettled = SIZE_MAX;

  struct Vertex {
    std::optional<pid_t> thread;  // Or it is a group.
    std::vector<size_t> successors;
    size_t followed = 0;
    size_t order = 0;   // Of its discovery, from 1; kSettled once its component is known.
    size_t lowest = 0;  // The least order that it is known to reach.
  };

  void enter(Vertex& vertex) {
    vertex.order = vertex.lowest = ++discovered_;
    path_.push_back(&vertex);
    unsettled_.push_back(&vertex);
  }

  void step(Vertex& vertex) {
    if (vertex.followed < vertex.successors.size()) {
      Vertex& next = vertices_[vertex.successors[vertex.followed++]];
      if (next.order == 0) {
        enter(next);
      }
      vertex.lowest = std::min(vertex.lowest, next.order);
      return;
    }
    path_.pop_back();
    if (vertex.lowest == vertex.order) {
      settle(vertex);
    } else {
      path_.back()->lowest = std::min(path_.back()->lowest, vertex.lowest);
    }
  }

  // Even a thread that waits for itself does so through a group, so a lone vertex is on no cycle.
  void settle(const Vertex& first) {
    const bool is_alone = unsettled_.back() == &first;
    Deadlock deadlock;
    for (; first.order != kSettled; unsettled_.pop_back()) {
      Vertex& member = *unsettled_.back();
      member.order = kSettled;
      if (member.thread && !is_alone) {
        deadlock.push_back(*member.thread);
      }
    }
    if (!deadlock.empty()) {
      deadlocks_.emplace_back(deadlock.rbegin(), deadlock.rend());
    }
  }

  std::vector<Vertex> vertices_;  // The groups come first.
  std::vector<Vertex*> path_;
  std::vector<Vertex*> unsettled_;
  size_t discovered_ = 0;
  std::vector<Deadlock> deadlocks_;
};

}  // namespace

std::vector<Deadlock> find_deadlocks(const LockGraph& graph) { return Search(graph).run(); }

}  // namespace mw::dump
