// Reads the two options that say whether a program gets markword's locks: `locks` and `only`. They
// are needed before the runtime has started, and by whoever starts a program, so nothing here has
// state or needs libc to be ready.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "arch/port.hpp"
#include "lib/base/option_table.hpp"

namespace mw {

inline constexpr std::string_view kVariablePrefix = "MARKWORD_";

// The last valid value that an environment gives the option, or empty.
inline std::string_view setting_in(char* const* environment, Option which) {
  std::string_view setting;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view variable = *environment;
    if (variable.starts_with(kVariablePrefix)) {
      const auto* equals = std::find(variable.begin(), variable.end(), '=');
      if (equals != variable.end() &&
          find_option({variable.begin() + kVariablePrefix.size(), equals}) == which &&
          parse_value(which, {equals + 1, variable.end()})) {
        setting = trimmed({equals + 1, variable.end()});
      }
    }
  }
  return setting;
}

inline bool is_same_file(std::string_view path, const char* other_path) {
  std::array<char, kLongestProgramList + 1> terminated{};
  std::ranges::copy(path, terminated.begin());
  struct stat one {};
  struct stat other {};
  return system_call(SYS_newfstatat, AT_FDCWD, terminated.data(), &one, 0) == 0 &&
         system_call(SYS_newfstatat, AT_FDCWD, other_path, &other, 0) == 0 &&
         one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// Whether a setting of `only` lets in the program at `path`. A name has to be the path's last part.
// A path has to lead to the same file.
inline bool admits(std::string_view only, const char* path) {
  if (parse_value(Option::only, only) != kSomePrograms) {
    return true;
  }
  const std::string_view whole = path != nullptr ? path : "";
  const std::string_view last(std::find(whole.rbegin(), whole.rend(), '/').base(), whole.end());
  return !whole.empty() && any_listed(only, [&](std::string_view program) {
    return program.starts_with('/') ? is_same_file(program, path) : program == last;
  });
}

}  // namespace mw
