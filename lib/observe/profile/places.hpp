// Addresses and stacks in a form that outlasts the process: a module and an offset.
#pragma once

#include <string_view>

#include "lib/observe/profile/arena.hpp"

namespace mw::profile {

// Notes the executable and the working directory, against which the loader's names are relative.
void start_places();

std::string_view executable_path();

// No module if the address is in none, or if there is no room to record it.
Place place_of(uintptr_t address);

// The caller's stack, less the runtime's own frames. 0 if there is no room.
Ref record_stack();

}  // namespace mw::profile
