// Notes each program that a recorded process starts. One that never adds a ProcessEntry of its own
// has escaped, and the report says so. These calls are safe in a child of vfork.
#pragma once

#include "lib/base/private_export.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::profile {

// Of several variables with one name this takes the last, as the loader does.
std::string_view value_in(char* const* environment, std::string_view name);

// Takes the value of kVariable.
void start_launches(std::string_view variable);

enum class Launcher : uint8_t {
  exec,   // The program takes the caller's place.
  spawn,  // Its pid is known afterwards.
  shell,  // Its pid is never known.
};

// Before the call that starts `program`. Returns what to pass on after it, which may be 0.
Ref begin_launch(Launcher how, const char* program, char* const* environment)
    MW_PRIVATE_EXPORT("begin_launch");

// A pid of 0 means that the call failed.
void end_launch(Ref launch, uint32_t pid) MW_PRIVATE_EXPORT("end_launch");

// The preload has left this process's locks to glibc.
void note_glibc_locks() MW_PRIVATE_EXPORT("note_glibc_locks");

}  // namespace mw::profile
