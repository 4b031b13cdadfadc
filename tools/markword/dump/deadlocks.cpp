// Groups are vertices too, so that many threads behind many others do not take an arc for each
// pair. Even a thread that waits for itself does so through a group.
#include "tools/markword/dump/deadlocks.hpp"

#include "tools/markword/components.hpp"

namespace mw::dump {

std::vector<Deadlock> find_deadlocks(const LockGraph& graph) {
  std::vector<pid_t> waiters;  // They are the first vertices.
  std::map<pid_t, Vertex> vertex_of;
  for (const auto& [tid, thread] : graph.threads) {
    if (thread.wait && thread.wait->behind) {
      vertex_of[tid] = waiters.size();
      waiters.push_back(tid);
    }
  }
  const auto vertex_of_group = [&](size_t group) -> Vertex { return waiters.size() + group; };
  std::vector<Arc> arcs;
  arcs.reserve(waiters.size());
  for (const auto& [tid, vertex] : vertex_of) {
    arcs.push_back({vertex, vertex_of_group(*graph.threads.at(tid).wait->behind)});
  }
  for (size_t group = 0; group < graph.groups.size(); ++group) {
    for (const pid_t tid : graph.groups[group]) {
      if (const auto waiter = vertex_of.find(tid); waiter != vertex_of.end()) {
        arcs.push_back({vertex_of_group(group), waiter->second});
      }
    }
  }
  std::vector<Deadlock> deadlocks;
  for (const auto& component : cyclic_components(vertex_of_group(graph.groups.size()), arcs)) {
    Deadlock& deadlock = deadlocks.emplace_back();
    for (const Vertex member : component) {
      if (member < waiters.size()) {
        deadlock.push_back(waiters[member]);
      }
    }
  }
  return deadlocks;
}

}  // namespace mw::dump
