// What the kernel and the stack show of a thread while its process stands still.
#pragma once

#include <map>
#include <optional>

#include "tools/markword/dump/sleeper.hpp"
#include "tools/markword/dump/unwinder.hpp"

namespace mw::dump {

struct LiveThread {
  pid_t tid;  // As we see it.
  std::string name;
  bool was_stopped;
  std::optional<Sleeper> call;
  Stack stack;
  Registers registers;
};

// A thread is known by the id that it has for itself. For one that has exited, that is negated.
using LiveThreads = std::map<pid_t, LiveThread>;

}  // namespace mw::dump
