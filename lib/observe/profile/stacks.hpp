// Addresses and stacks in a form that outlasts the process: a module and an offset.
#pragma once

#include <span>
#include <string_view>

#include "lib/base/private_export.hpp"
#include "lib/observe/profile/arena.hpp"

namespace mw::profile {

// Notes the executable and the working directory, against which the loader's names are relative.
void start_stacks();

std::string_view executable_path();

// Not a bare name, which is searched for.
inline bool is_relative_path(std::string_view name) {
  return !name.starts_with('/') && name.rfind('/') != std::string_view::npos;
}

// With a final slash, or empty if it does not fit. This makes a system call.
using Directory = std::array<char, 1024>;
Directory working_directory();

// Before dlopen, and after dlclose.
void note_load(const char* name) MW_PRIVATE_EXPORT("note_load");
void note_unload() MW_PRIVATE_EXPORT("note_unload");

[[gnu::visibility("hidden")]] extern uint32_t g_unloads;

// While this stands still, an address stays in its module. Relaxed: whatever tells a thread of a
// new module also orders this.
inline uint32_t unloads_so_far() { return shared(g_unloads).load(kRelaxed); }

// No module if the address is in none, or if there is no room to record it.
CodeAddress code_address_of(uintptr_t address);

// Of one frame or more, innermost first. 0 if there is no room.
Ref append_stack(std::span<const CodeAddress> places);

// The caller's stack, less the runtime's own frames. 0 if there is no room.
Ref record_stack();

}  // namespace mw::profile
