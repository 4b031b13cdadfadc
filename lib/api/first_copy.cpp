#include "lib/api/first_copy.hpp"

#include <markword/markword.h>
#include <unistd.h>

#include <cstdlib>

#include "lib/base/private_export.hpp"
#include "lib/base/text_line.hpp"

namespace mw {

// Copies of different sonames cannot share a monitor, and ignore each other.
bool is_first_copy() MW_PRIVATE_EXPORT("is_first_copy_2");
static_assert(MW_VERSION_MAJOR == 2);

constinit const link_map* g_first_copy = nullptr;

namespace {

bool g_is_first_copy = false;

}  // namespace

bool is_first_copy() { return g_is_first_copy; }

// One that has started keeps its place. Among those that are loaded together, the first is the one
// that the loader binds names to, whichever constructor runs first.
bool find_first_copy() {
  const link_map* first = nullptr;
  const Namespaces namespaces;
  for (const link_map* map : std::span(namespaces.heads, namespaces.count)) {
    for (; map != nullptr; map = map->l_next) {
      const LoadedObject object(*map);
      void* is_first = object.address_of(object.find("mw_internal_private_is_first_copy_2"));
      if (is_first != nullptr && (first == nullptr || reinterpret_cast<bool (*)()>(is_first)())) {
        first = map;
      }
    }
  }
  g_is_first_copy = first == nullptr || is_own(*first);
  g_first_copy = g_is_first_copy ? nullptr : first;
  return g_is_first_copy;
}

void* find_in_first_copy(const char* name) {
  const LoadedObject copy(*g_first_copy);
  const Symbol* function = copy.find(name);
  if (function == nullptr) {
    (TextLine() << "markword: " << g_first_copy->l_name
                << " was loaded first, and is too old to have " << name)
        .write_to(STDERR_FILENO);
    std::abort();
  }
  return copy.address_of(function);
}

}  // namespace mw
