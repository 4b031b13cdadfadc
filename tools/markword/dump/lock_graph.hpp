// Who holds and who wants which lock, at one moment.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "tools/markword/dump/runtime.hpp"

namespace mw::dump {

enum class HoldKind : uint8_t { biased, thin, inflated, reading, writing };

struct Hold {
  HoldKind kind;
  uint64_t entries = 1;
  bool is_mutex = false;
};

// A lock is known by the address of its word, and a thread by the id that it has for itself.
struct LockState {
  std::map<pid_t, Hold> holders;
  int32_t unnamed_readers = 0;  // The runtime only counts these.
};

struct Wait {
  uintptr_t word;  // Or the condition variable.
  BlockKind kind;
  std::set<pid_t> behind;  // It cannot end until these threads go on.
};

struct ThreadState {
  std::vector<uintptr_t> held;
  int64_t unlisted_holds = 0;  // Beyond its lock records, and wanted by nobody.
  std::optional<Wait> wait;
};

struct LockGraph {
  std::map<pid_t, ThreadState> threads;  // Also those that have exited and left a lock held.
  std::map<uintptr_t, LockState> locks;
};

// Only the waits of `stopped` threads are read, as no others are sure to agree with the holds.
LockGraph read_lock_graph(const Process& process, const Descriptor& runtime,
                          const std::set<pid_t>& stopped, std::span<const uintptr_t> variables);

// Each thread in a cycle waits behind the next, and the last behind the first.
using Cycle = std::vector<pid_t>;

// Enough cycles to include every wait that lies on one. All of them could be exponentially many.
std::vector<Cycle> find_deadlocks(const LockGraph& graph);

}  // namespace mw::dump
