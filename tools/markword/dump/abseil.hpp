// A waiter for an absl::Mutex sleeps on a futex of its own, so the mutex has to be searched for.
#pragma once

#include <map>
#include <set>

#include "tools/markword/dump/sleeper.hpp"

namespace mw::dump {

class AbseilMutexes {
 public:
  explicit AbseilMutexes(const Process& process) : process_(process) {}

  // The mutex that the thread's stack points to, and whose queue the thread is in. Or 0.
  uintptr_t wanted_by(const Sleeper& call);

 private:
  const std::set<uintptr_t>& ring_through(uintptr_t waiter);

  const Process& process_;
  std::map<uintptr_t, std::set<uintptr_t>> rings_;
};

}  // namespace mw::dump
