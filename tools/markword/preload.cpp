#include "tools/markword/preload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "tools/markword/failure.hpp"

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

// A symbolic link to the directory. It has to outlast the program and all that the program starts,
// in a place where no other user can replace it.
fs::path plain_alias(const fs::path& directory) {
  fs::path cache = variable("XDG_CACHE_HOME");
  if (!cache.is_absolute()) {
    cache = fs::path(variable("HOME")) / ".cache";
  }
  fs::path alias = cache / "markword" / fmt::format("lib-{:x}", fs::hash_value(directory));
  std::error_code error;
  if (cache.is_absolute() && can_be_spelled(alias)) {
    fs::create_directories(alias.parent_path(), error);
    fs::create_directory_symlink(directory, alias, error);
    if (fs::equivalent(alias, directory, error)) {
      return alias;
    }
  }
  fail(
      "the dynamic loader cannot be given the path '{}', nor can a link to it be made as '{}'; "
      "set XDG_CACHE_HOME to a writable directory with a plain name",
      directory.native(), alias.native());
}

std::string appended(const std::string& list, const std::string& item) {
  return list.empty() ? item : list + ':' + item;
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
  for (const auto& [option, value] : flags) {
    std::string name = fmt::format("MARKWORD_{}", spec_of(option).name);
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    variables[name] = option_text(option, value);
  }
  return variables;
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
  if (!can_be_spelled(directory)) {
    directory = plain_alias(directory);
  }
  if (has_any(directory, kSpecialInPreload)) {
    variables["LD_LIBRARY_PATH"] = appended(variable("LD_LIBRARY_PATH"), directory);
    directory.clear();
  }
  // Last, so that a library which wraps the pthread calls still sees them.
  const std::string first =
      follows ? appended(other_preloads(), directory / kFollowLibrary) : other_preloads();
  variables["LD_PRELOAD"] = appended(first, directory / kPreloadLibrary);
  return variables;
}

}  // namespace mw
