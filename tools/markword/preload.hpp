// The environment that puts a program on the runtime.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

#include "lib/base/option_table.hpp"
#include "tools/markword/program.hpp"

namespace mw {

inline constexpr const char* kPreloadLibrary = "libmarkword-preload.so";
inline constexpr const char* kFollowLibrary = "libmarkword-follow.so";

// Whether that second library is preloaded too, which a recording needs.
enum class Following : bool { off, on };

// The runtime's options that were given as flags, each as the manual spells it.
using RuntimeFlags = std::map<Option, std::string>;

// What the command line says about a program to be started.
struct Launch {
  RuntimeFlags flags;
  Words command;  // Never empty.
};

// Where the libraries that belong to this executable are.
std::filesystem::path library_directory();

// MARKWORD_NAME for each flag.
Variables option_variables(const RuntimeFlags& flags);

// The list that `only` has from a flag or a variable. Empty if it admits all programs.
std::string only_setting(const RuntimeFlags& flags);

// The variables of the flags, and what the dynamic loader needs.
Variables preload_variables(const RuntimeFlags& flags, Following following = Following::off);

// Our own LD_PRELOAD, less markword's locks.
std::string other_preloads();

// A value as the manual spells it.
std::string option_text(Option option, int32_t value);

}  // namespace mw
