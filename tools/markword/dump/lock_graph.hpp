// Who holds and who wants which lock, at one moment.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "lib/observe/events.hpp"
#include "tools/markword/dump/foreign.hpp"
#include "tools/markword/dump/runtime.hpp"

namespace mw::dump {

enum class HoldKind : uint8_t { biased, thin, inflated, in_glibc, reading, writing, in_kernel };

struct Hold {
  HoldKind kind;
  uint64_t entries = 1;
  bool is_doubtful = false;  // The lock names only an id, which an earlier thread has had too.
};

// A lock is known by the address of its word.
struct LockState {
  LockType type = LockType::monitor;
  std::map<pid_t, Hold> holders;
  int32_t unnamed_readers = 0;  // The runtime only counts these.
};

enum class WaitKind : uint8_t {
  enter,
  read,
  read_after_writers,
  write,
  signal,
  notify,
  join,
  foreign,  // It is not ours to serve, and nothing says which thread would end it.
};

struct Wait {
  WaitKind kind;
  LockType type;
  uintptr_t word;                  // Or whatever else is waited on. 0 if that is not known.
  std::optional<size_t> behind{};  // It cannot end until the threads of this group go on.
  std::string_view mechanism{};    // These are as in a ForeignWait.
  std::string remark{};
};

struct ThreadState {
  std::vector<uintptr_t> held;
  int64_t unlisted_holds = 0;  // Beyond its lock records, and wanted by nobody.
  std::optional<Wait> wait;
};

using Group = std::vector<pid_t>;

struct LockGraph {
  std::map<pid_t, ThreadState> threads;  // Also those that have exited and left a lock held.
  std::map<uintptr_t, LockState> locks;
  std::map<uintptr_t, uintptr_t> objects;  // By word: whose monitor it is, if from mw_attach().
  std::vector<Group> groups;  // A lock's holders, its waiting writers, or a thread that is joined.

  // The address by which the program knows a lock.
  [[nodiscard]] uintptr_t known_as(uintptr_t word) const {
    const auto object = objects.find(word);
    return object != objects.end() ? object->second : word;
  }
};

// A thread that was not stopped waits behind nobody, as its wait may not agree with the holds.
// `variables` are the addresses at which to look for held mutexes.
LockGraph read_lock_graph(const Process& process, const Descriptor& runtime,
                          const LiveThreads& live, ForeignWaits& foreign,
                          std::span<const uintptr_t> variables);

}  // namespace mw::dump
