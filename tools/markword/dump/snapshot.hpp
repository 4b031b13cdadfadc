// All that is read while the process stands still. Names are looked up after it has gone on.
#pragma once

#include "tools/markword/dump/lock_graph.hpp"
#include "tools/markword/dump/unwinder.hpp"

namespace mw::dump {

struct LiveThread {
  pid_t tid;  // As we see it.
  std::string name;
  bool was_stopped;
  Stack stack;
};

struct Snapshot {
  std::map<pid_t, LiveThread> threads;  // By the ids that the graph uses.
  LockGraph graph;
  bool preloaded = false;
  decltype(g_options) options{};
  std::array<uint64_t, kCounterNames.size()> counters{};
};

void print(const Snapshot& snapshot, const Process& process, const Symbolizer& symbols);

}  // namespace mw::dump
