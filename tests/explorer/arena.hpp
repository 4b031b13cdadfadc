// Zero bytes at addresses that are the same in every run, since lock records are found by address.
#pragma once

#include <cstddef>

namespace mw::sim {

void* allocate_for_round(size_t size);
void* allocate_for_good(size_t size);  // For the runtime's pools.
void reset_arena();

bool is_in_arena(const void* address);
bool is_in_a_pool(const void* address);

}  // namespace mw::sim
