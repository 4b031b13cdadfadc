// Who holds a monitor, and who waits for it, for C++17 and later. The manual is mw_snapshot(3).
#ifndef MARKWORD_SNAPSHOT_HPP
#define MARKWORD_SNAPSHOT_HPP

#include <markword/snapshot.h>
#include <markword/monitor.hpp>

#include <cerrno>
#include <cstddef>
#include <vector>

namespace markword {

struct Snapshot {
  State state;
  ThreadId owner;      // Or 0.
  ThreadId biased_to;  // Or 0.
  unsigned depth;      // How many times the owner has entered.
  bool has_queues;     // False if a stopped thread kept them from being read.
  std::vector<ThreadId> cxq;
  std::vector<ThreadId> entry_list;
  std::vector<ThreadId> wait_set;
};

[[nodiscard]] inline Snapshot snapshot(const Monitor& monitor) {
  mw_snapshot_t seen;
  std::vector<ThreadId> threads;
  int error = 0;
  while ((error = mw_snapshot(reinterpret_cast<const mw_monitor_t*>(&monitor), &seen,
                              threads.data(), threads.size())) == ERANGE) {
    threads.resize(2 * (seen.cxq + seen.entry_list + seen.wait_set));
  }
  const ThreadId* next = threads.data();
  const auto take = [&](std::size_t count) {
    next += count;
    return std::vector<ThreadId>(next - count, next);
  };
  return {static_cast<State>(seen.state),
          seen.owner,
          seen.biased_to,
          seen.depth,
          error == 0,
          take(seen.cxq),
          take(seen.entry_list),
          take(seen.wait_set)};
}

}  // namespace markword

#endif
