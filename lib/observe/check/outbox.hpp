// A checked process's end of the ring, and the memory that goes with it.
#pragma once

#include <string_view>

#include "lib/observe/check/protocol.hpp"

namespace mw::checker {

[[gnu::visibility("hidden")]] extern Ring* g_ring;

// False if the profile has no ring beside it, or if that cannot be used, which stderr is told.
bool open_ring(std::string_view profile);

// Waits while the ring is full. Does nothing once the command has gone.
void send(const Event& event);

Serial new_serial();

// Zeroed, and never given back. Null once the process's share is used up.
void* take_memory(size_t bytes);

template <class Item>
Item* take_memory_for(size_t count = 1) {
  return static_cast<Item*>(take_memory(count * sizeof(Item)));  // NOLINT(bugprone-sizeof-*)
}

}  // namespace mw::checker
