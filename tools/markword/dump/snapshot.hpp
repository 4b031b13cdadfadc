// All that is read while the process stands still. Names are looked up after it has gone on.
#pragma once

#include "tools/markword/dump/lock_graph.hpp"

namespace mw::dump {

struct Snapshot {
  pid_t pid = 0;
  std::string name;
  LiveThreads threads;
  LockGraph graph;
  bool preloaded = false;
  std::optional<std::string> obstacle;  // Why the preload leaves every lock to glibc.
  decltype(g_options) options{};
  std::string only;  // That option's list.
  std::array<uint64_t, kCounterNames.size()> counters{};
};

}  // namespace mw::dump
