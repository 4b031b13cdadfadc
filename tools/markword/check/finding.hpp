// A fault in the program, before its addresses have names.
#pragma once

#include "tools/markword/check/kinds.hpp"
#include "tools/markword/check/model.hpp"

namespace mw::checker {

enum class Action : uint8_t {
  none,
  locks,
  retakes,
  waits,
  signals,
  joins,
  unlocks,
  destroys,
  exits
};

// One thread's part in a fault: while it holds one lock, it does something.
struct Part {
  const Thread* thread;
  Use held{};  // With no lock, it holds none that matters.
  Action action = Action::none;
  Use call{};                      // It has a lock if the action is on one.
  const Thread* joined = nullptr;  // If it joins.
};

struct Finding {
  Kind kind;
  std::vector<Part> parts;  // In a cycle, each thread waits for the next.
};

// How much a run has shown.
struct Coverage {
  uint64_t processes = 0;
  uint64_t threads = 0;
  uint64_t locks = 0;
  uint64_t orders = 0;
};

}  // namespace mw::checker
