#include "lib/api/first_copy.hpp"

#include <markword/markword.h>
#include <unistd.h>

#include <cstdlib>

#include "lib/base/private_export.hpp"
#include "lib/base/text_line.hpp"

namespace mw {

// Copies of different sonames cannot share a monitor, and ignore each other.
bool is_first_copy() MW_EXPORT_TO_COPIES("is_first_copy_2");
void defer_to(const link_map* first) MW_EXPORT_TO_COPIES("defer_to_2");
static_assert(MW_VERSION_MAJOR == 2);

constinit const link_map* g_first_copy = nullptr;

namespace {

bool g_is_first_copy = false;

template <class Function>
Function* function_of(const link_map& map, const char* name) {
  const LoadedObject object(map);
  return reinterpret_cast<Function*>(object.address_of(object.find(name)));
}

template <class Visit>
void for_each_object(Visit visit) {
  const Namespaces namespaces;
  for (const link_map* map : std::span(namespaces.heads, namespaces.count)) {
    for (; map != nullptr; map = map->l_next) {
      visit(*map);
    }
  }
}

// From the weakest up. The interposer can use only the shared library.
enum class Claim : uint8_t { none, static_copy, shared_copy, has_started };

Claim claim_of(const link_map& map) {
  auto* is_first = function_of<bool()>(map, "mw_internal_private_is_first_copy_2");
  if (is_first == nullptr) {
    return Claim::none;
  }
  const bool is_shared = LoadedObject(map).find("mw_internal_private_start") != nullptr;
  return is_first() ? Claim::has_started : is_shared ? Claim::shared_copy : Claim::static_copy;
}

}  // namespace

bool is_first_copy() { return g_is_first_copy; }

void defer_to(const link_map* first) { g_first_copy = first; }

// Among equal claims, the first is the one that the loader binds names to, whichever constructor
// runs first. The program's constructors run last, though a library's may call its copy before.
// So that copy is told at once.
bool find_first_copy() {
  if (!has_loader()) {
    return g_is_first_copy = true;
  }
  const link_map* first = nullptr;
  Claim best = Claim::none;
  for_each_object([&](const link_map& map) {
    if (const Claim claim = claim_of(map); claim > best) {
      best = claim;
      first = &map;
    }
  });
  g_is_first_copy = first == nullptr || is_own(*first);
  g_first_copy = g_is_first_copy ? nullptr : first;
  auto* tell = function_of<decltype(defer_to)>(*first_object(), "mw_internal_private_defer_to_2");
  if (tell != nullptr && first != first_object()) {
    tell(first);
  }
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
