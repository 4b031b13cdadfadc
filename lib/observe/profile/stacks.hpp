// Addresses and stacks in a form that outlasts the process: a module and an offset.
#pragma once

#include <climits>
#include <span>
#include <string_view>

#include "lib/base/private_export.hpp"
#include "lib/observe/profile/arena.hpp"

namespace mw::profile {

void start_stacks();

// Not a bare name, which is searched for.
inline bool is_relative_path(std::string_view name) {
  return !name.starts_with('/') && name.rfind('/') != std::string_view::npos;
}

// With a final slash, or empty if it does not fit. This makes a system call.
using Directory = std::array<char, 1024>;
Directory working_directory();

// When a module was asked for, and the directory to which the loader's name for it is relative.
struct Load {
  Key name;
  Nanos unix_ns;
  Directory directory;
};

struct Program {
  std::array<char, PATH_MAX> path;
  Load load;
};
[[gnu::visibility("hidden")]] extern Program g_program;

// Fills that in, at start-up. For a window the command does.
void examine_program();

inline std::string_view executable_path() { return g_program.path.data(); }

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
Ref append_stack(std::span<const CodeAddress> places, Room room = Room::lock);

// The caller's stack, less the runtime's own frames. 0 if there is no room.
Ref record_stack(uint32_t most_frames, Room room);

}  // namespace mw::profile
