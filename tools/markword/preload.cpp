#include "tools/markword/preload.hpp"

#include <fmt/format.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "lib/base/rollout.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/sandbox.hpp"

namespace mw {
namespace {

namespace fs = std::filesystem;

// The dynamic loader has no quoting. It splits at these, or expands what follows.
constexpr const char* kSpecialInPreload = " :$";
constexpr const char* kSpecialInLibraryPath = ";:$";

bool has_any(const fs::path& path, const char* characters) {
  return path.native().find_first_of(characters) != std::string::npos;
}

bool can_be_spelled(const fs::path& directory) {
  return !has_any(directory, kSpecialInPreload) || !has_any(directory, kSpecialInLibraryPath);
}

bool is_open_to_all(const fs::path& path) {
  std::error_code absent;
  return (fs::status(path, absent).permissions() & fs::perms::others_exec) != fs::perms::none &&
         (!path.has_relative_path() || is_open_to_all(path.parent_path()));
}

// The directory, or a symbolic link to it that suits the loader better. That has to outlast the
// program and all that the program starts, in a place where no other user can replace it.
fs::path plainest_name_of(const fs::path& directory) {
  if (!has_any(directory, kSpecialInPreload)) {
    return directory;
  }
  fs::path cache = variable("XDG_CACHE_HOME");
  if (!cache.is_absolute()) {
    cache = fs::path(variable("HOME")) / ".cache";
  }
  fs::path alias = cache / "markword" / fmt::format("lib-{:x}", fs::hash_value(directory));
  std::error_code error;
  // Root's programs often become another user, who would lose the library behind a closed door.
  const bool is_better = can_be_spelled(directory) ? !has_any(alias, kSpecialInPreload) &&
                                                         (geteuid() != 0 || is_open_to_all(alias))
                                                   : can_be_spelled(alias);
  if (cache.is_absolute() && is_better) {
    fs::create_directories(alias.parent_path(), error);
    fs::create_directory_symlink(directory, alias, error);
    if (fs::equivalent(alias, directory, error)) {
      return alias;
    }
  }
  if (can_be_spelled(directory)) {
    return directory;
  }
  fail(
      "the dynamic loader cannot be given the path '{}', nor can a link to it be made as '{}'; "
      "set XDG_CACHE_HOME to a writable directory with a plain name",
      directory.native(), alias.native());
}

std::string appended(const std::string& list, const std::string& item) {
  return list.empty() ? item : list + ':' + item;
}

// Whether the loader will find the library as markword/$PLATFORM/NAME, which spares 32-bit programs
// a complaint. Some kernels name no platform. lib/meson.build lays the links out.
bool has_platform_links(const fs::path& directory) {
  const auto* platform = reinterpret_cast<const char*>(getauxval(AT_PLATFORM));
  std::error_code absent;
  return platform != nullptr && fs::equivalent(directory / "markword" / platform / kPreloadLibrary,
                                               directory / kPreloadLibrary, absent);
}

}  // namespace

fs::path library_directory() {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  const bool in_build_tree = here.native().ends_with("/tools/markword");
  const fs::path route =
      in_build_tree ? "../../lib" : fs::path(MW_LIBDIR).lexically_relative(MW_BINDIR);
  fs::path directory = (here / route).lexically_normal();
  if (fs::exists(directory / kPreloadLibrary)) {
    return directory;
  }
  // A symbolic link among the installed directories can break the relative route.
  std::error_code ignored;
  if (fs::equivalent(here, MW_BINDIR, ignored) &&
      fs::exists(fs::path(MW_LIBDIR) / kPreloadLibrary)) {
    return MW_LIBDIR;
  }
  fail("cannot find {} in '{}'", kPreloadLibrary, directory.native());
}

std::string option_text(Option option, int32_t value) {
  const std::string_view word = word_for(option, value);
  return word.empty() ? std::to_string(value) : std::string(word);
}

Variables option_variables(const RuntimeFlags& flags) {
  Variables variables;
  if (const uint64_t filters = harmless_filters().value_or(0); filters > 0) {
    variables["MARKWORD_TRUSTED_FILTERS"] = std::to_string(filters);
  }
  for (const auto& [option, value] : flags) {
    std::string name = fmt::format("MARKWORD_{}", spec_of(option).name);
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    variables[name] = value;
  }
  return variables;
}

std::string only_setting(const RuntimeFlags& flags) {
  const auto flag = flags.find(Option::only);
  const std::string_view only =
      flag != flags.end() ? flag->second : setting_in(environ, Option::only);
  return parse_value(Option::only, only) == kSomePrograms ? std::string(only) : "";
}

std::string other_preloads() {
  std::string others;
  for (const std::string& library : split(variable("LD_PRELOAD"), " :")) {
    const fs::path name = fs::path(library).filename();
    if (name != kPreloadLibrary && name != kFollowLibrary) {
      others = appended(others, library);
    }
  }
  return others;
}

Variables preload_variables(const RuntimeFlags& flags, Following following) {
  Variables variables = option_variables(flags);
  fs::path directory = library_directory();
  // A `markword run` inside a recording stays in it.
  const bool follows = following == Following::on ||
                       variable("LD_PRELOAD").find(kFollowLibrary) != std::string::npos;
  if (follows && !fs::exists(directory / kFollowLibrary)) {
    fail("cannot find {} in '{}'", kFollowLibrary, directory.native());
  }
  directory = plainest_name_of(directory);
  const bool by_platform = has_platform_links(directory);
  if (has_any(directory, kSpecialInPreload)) {
    // In a search the loader passes over libraries of the other width.
    const std::string path = appended(variable("LD_LIBRARY_PATH"), directory);
    variables["LD_LIBRARY_PATH"] = by_platform ? appended(path, directory / "markword/i686") : path;
    directory.clear();
  } else if (by_platform) {
    directory /= "markword/$PLATFORM";
  }
  // Last, so that a library which wraps the pthread calls still sees them.
  const std::string first =
      follows ? appended(other_preloads(), directory / kFollowLibrary) : other_preloads();
  variables["LD_PRELOAD"] = appended(first, directory / kPreloadLibrary);
  return variables;
}

}  // namespace mw
