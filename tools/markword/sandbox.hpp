// Finds out what the seccomp filters allow that this command has inherited. The runtime cannot, as
// to try a call may be fatal, and so it has to be told.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace mw {

// Runs `calls` in a child. False if a filter killed or stopped it there. Calls may fail all the
// same.
bool survives(const std::function<void()>& calls);

// How many filters there are, if it is known that the runtime's calls survive them all.
std::optional<uint64_t> harmless_filters();

}  // namespace mw
