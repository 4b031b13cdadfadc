#include "lib/runtime/program.hpp"

#include <sys/auxv.h>

#include <climits>

#include "lib/base/loaded_object.hpp"
#include "lib/base/rollout.hpp"

namespace mw {
namespace {

// The loader's note of the arguments, which the environment follows. Null if it keeps none.
char** first_arguments() {
  if (!has_loader()) {
    return nullptr;
  }
  const LoadedObject ld = loader();
  auto* const* arguments = static_cast<char***>(ld.address_of(ld.find("_dl_argv")));
  return arguments != nullptr ? *arguments : nullptr;
}

[[gnu::noinline]] bool admits_executable(std::string_view only) {
  std::array<char, PATH_MAX> path{};
  system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path.data(), path.size() - 1);
  return admits(only, path.data());
}

}  // namespace

char** first_environment() {
  char** word = first_arguments();
  while (word != nullptr && *word++ != nullptr) {
  }
  return word;
}

// A program has up to three names. For a script they are its own, the interpreter's as the script
// spells it, and the interpreter's once symbolic links are followed.
bool is_admitted(char* const* environment) {
  const std::string_view only = setting_in(environment, Option::only);
  char* const* arguments = first_arguments();
  return admits(only, reinterpret_cast<const char*>(getauxval(AT_EXECFN))) ||
         (arguments != nullptr && admits(only, arguments[0])) || admits_executable(only);
}

}  // namespace mw
