#include "tools/markword/check/stops.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "tools/markword/components.hpp"

namespace mw::checker {
namespace {

bool has_holder(const Use& use) { return use.lock && use.lock->gone == kNever; }

Part part_of(const Thread& thread, const Stop& stop, Use held = {}) {
  return {&thread, std::move(held), stop.action, stop.call,
          stop.action == Action::joins ? thread.joining : nullptr};
}

// Who waits for whom. Between a thread and the holders of its lock stands a vertex for the lock and
// the mode, so that many behind many do not take an arc for each pair.
class WaitGraph {
 public:
  explicit WaitGraph(const std::unordered_map<const Thread*, Stop>& stops) {
    for (const auto& [thread, stop] : stops) {
      members_.emplace_back(thread, &stop);
    }
    std::ranges::sort(members_, {}, [](const Member& member) { return member.first->tid; });
    std::unordered_map<const Thread*, Vertex> vertex_of;
    for (const auto& [thread, stop] : members_) {
      const Vertex vertex = vertex_of.size();
      vertex_of[thread] = vertex;
      if (has_holder(stop->call)) {
        const auto queue = queues_.try_emplace({stop->call.lock->key, stop->call.shared}, size());
        arcs_.push_back({vertex, queue.first->second});
      }
    }
    for (const auto& [thread, stop] : members_) {
      for (const Use& hold : thread->holds) {
        if (!stop->has_given_up(hold)) {
          hold_up(hold, /*readers=*/false, vertex_of[thread]);
        }
        if (!hold.shared) {
          hold_up(hold, /*readers=*/true, vertex_of[thread]);
        }
      }
      if (stop->action == Action::locks && !stop->call.shared &&
          stop->call.lock->has(kPrefersWriters)) {
        hold_up(stop->call, /*readers=*/true, vertex_of[thread]);
      }
      if (const auto joined = vertex_of.find(thread->joining);
          stop->action == Action::joins && !stop->is_timed && joined != vertex_of.end()) {
        arcs_.push_back({vertex_of[thread], joined->second});
      }
    }
  }

  // One from each component.
  void add_cycles(std::vector<Deadlock>& found) const {
    for (const std::vector<Vertex>& component : cyclic_components(size(), arcs_)) {
      const std::set<Vertex> inside(component.begin(), component.end());
      std::map<Vertex, Vertex> next;
      for (const Arc arc : arcs_) {
        if (inside.contains(arc.from) && inside.contains(arc.to)) {
          next.try_emplace(arc.from, arc.to);
        }
      }
      Vertex first = component.front();
      for (std::set<Vertex> passed; passed.insert(first).second;) {
        first = next[first];
      }
      std::vector<Member> cycle;
      Vertex vertex = first;
      do {
        if (vertex < members_.size()) {
          cycle.push_back(members_[vertex]);
        }
      } while ((vertex = next[vertex]) != first);
      found.push_back(deadlock_of(cycle));
    }
  }

 private:
  using Member = std::pair<const Thread*, const Stop*>;

  [[nodiscard]] Vertex size() const { return members_.size() + queues_.size(); }

  void hold_up(const Use& use, bool readers, Vertex by) {
    if (const auto queue = queues_.find({use.lock->key, readers}); queue != queues_.end()) {
      arcs_.push_back({queue->second, by});
    }
  }

  static Deadlock deadlock_of(const std::vector<Member>& cycle) {
    Deadlock deadlock{{Kind::deadlock, {}}, Deadlock::cycle, {}};
    const Stop* behind = cycle.back().second;
    for (const auto& [thread, stop] : cycle) {
      const auto held = std::ranges::find_if(thread->holds, [&](const Use& hold) {
        return behind->call.lock && hold.lock->key == behind->call.lock->key;
      });
      deadlock.finding.parts.push_back(
          part_of(*thread, *stop, held != thread->holds.end() ? *held : Use{}));
      if (stop->action == Action::waits) {
        deadlock.finding.parts.back().action = Action::retakes;
      }
      deadlock.since = std::max(deadlock.since, stop->since);
      behind = stop;
    }
    return deadlock;
  }

  std::vector<Member> members_;  // They are the first vertices.
  std::map<std::pair<uint64_t, bool>, Vertex> queues_;
  std::vector<Arc> arcs_;
};

}  // namespace

void Stops::forget(const Process& process) {
  std::erase_if(stops_, [&](const auto& entry) { return entry.first->process == &process; });
  std::erase_if(leavers_, [&](const Thread* thread) { return thread->process == &process; });
}

void Stops::restart_clocks(const Finding& deadlock) {
  for (const Part& part : deadlock.parts) {
    if (const auto stop = stops_.find(part.thread); stop != stops_.end()) {
      stop->second.since = Clock::now();
    }
  }
}

const Stop* Stops::of(const Thread& thread) const {
  const auto stop = stops_.find(&thread);
  return stop != stops_.end() ? &stop->second : nullptr;
}

std::vector<Part> Stops::held_up_by(const Use& hold) const {
  std::vector<Part> parts;
  for (const auto& [thread, stop] : stops_) {
    if (stop.action == Action::locks && stop.call.excludes(hold)) {
      parts.push_back(part_of(*thread, stop));
    }
  }
  return parts;
}

std::vector<Deadlock> Stops::deadlocks() const {
  std::vector<Deadlock> found;
  WaitGraph(stops_).add_cycles(found);
  add_orphans(found);
  if (found.empty()) {
    add_standstills(found);
  }
  return found;
}

void Stops::add_orphans(std::vector<Deadlock>& found) const {
  std::unordered_map<uint64_t, Part> left;
  for (const Thread* leaver : leavers_) {
    for (const Use& hold : leaver->holds) {
      left[hold.lock->key] = {leaver, hold, Action::exits};
    }
  }
  for (const auto& [thread, stop] : stops_) {
    const auto leaver = has_holder(stop.call) ? left.find(stop.call.lock->key) : left.end();
    if (leaver != left.end() && leaver->second.held.excludes(stop.call)) {
      found.push_back({{Kind::deadlock, {part_of(*thread, stop), leaver->second}},
                       Deadlock::orphan,
                       stop.since});
      left.erase(leaver);
    }
  }
}

// Threads that only wait for signals may be idle, so one at least has to be waiting for a lock.
void Stops::add_standstills(std::vector<Deadlock>& found) const {
  std::map<const Process*, std::map<uint32_t, const Thread*>> asleep;
  for (const auto& [thread, stop] : stops_) {
    if (!stop.is_timed && !(stop.call.lock && stop.call.lock->has(kProcessShared))) {
      asleep[thread->process][thread->tid] = thread;
    }
  }
  for (const auto& [process, threads] : asleep) {
    if (threads.size() != process->running_threads) {
      continue;
    }
    std::set<uint64_t> wanted;
    for (const auto& [tid, thread] : threads) {
      if (const Stop& stop = stops_.at(thread); stop.action == Action::locks) {
        wanted.insert(stop.call.lock->key);
      }
    }
    Deadlock deadlock{{Kind::deadlock, {}}, Deadlock::standstill, {}};
    for (const auto& [tid, thread] : threads) {
      const Stop& stop = stops_.at(thread);
      const auto held = std::ranges::find_if(thread->holds, [&](const Use& hold) {
        return wanted.contains(hold.lock->key) && !stop.has_given_up(hold);
      });
      if (held != thread->holds.end() || stop.action == Action::locks) {
        deadlock.finding.parts.push_back(
            part_of(*thread, stop, held != thread->holds.end() ? *held : Use{}));
        if (stop.action == Action::waits) {
          deadlock.finding.parts.back().call.lock =
              nullptr;  // It has not got so far as to need it.
        }
      }
      deadlock.since = std::max(deadlock.since, stop.since);
    }
    if (!wanted.empty()) {
      found.push_back(std::move(deadlock));
    }
  }
}

}  // namespace mw::checker
