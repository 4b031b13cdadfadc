// Holds a process still, in a way that it cannot notice except by the clock.
#pragma once

#include <functional>
#include <map>

#include "tools/markword/dump/process.hpp"

namespace mw::dump {

enum class Pause : uint8_t { spared, stopping, stopped };
using Pauses = std::map<pid_t, Pause>;

// Stops the threads with ptrace, and calls `look` as their tracer. Unless `stop_all`, it spares a
// thread whose system call a stop could cut short.
void while_frozen(const Process& process, bool stop_all,
                  const std::function<void(const Pauses&)>& look);

}  // namespace mw::dump
