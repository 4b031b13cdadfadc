// The monitors of markword::class_monitor<T>(), by the mangled name of T.
//
// Entries are only ever added, so a lookup needs no lock and a fork finds nothing half done. libc
// never touches one, since a ThreadSanitizer would watch it do so and not see what orders that.
#include <markword/internal/class_monitor.hpp>

#include <cstring>

#include "futex/memory.hpp"
#include "lib/api/first_copy.hpp"

namespace mw {
namespace {

// A mapping of its own, which goes on with a copy of the name: the caller's may be unloaded.
struct ClassEntry {
  mw_monitor_t monitor;
  ClassEntry* next;

  char* name() { return reinterpret_cast<char*>(this + 1); }
};

// Each shared object looks a type up once, so a list is enough.
ClassEntry* g_newest = nullptr;

bool same_name(const char* a, const char* b) {
  for (; *a == *b && *a != '\0'; ++a, ++b) {
  }
  return *a == *b;
}

ClassEntry* find(ClassEntry* entry, const char* name) {
  while (entry != nullptr && !same_name(entry->name(), name)) {
    entry = entry->next;
  }
  return entry;
}

ClassEntry* map_entry(const char* name, size_t size) {
  auto* entry = reinterpret_cast<ClassEntry*>(map_memory(size));
  if (entry == nullptr) {
    return nullptr;
  }
  for (char* copy = entry->name(); *name != '\0';) {
    *copy++ = *name++;
  }
  return entry;
}

ClassEntry* find_or_add(const char* name) {
  const size_t size = sizeof(ClassEntry) + std::strlen(name) + 1;
  for (;;) {
    ClassEntry* newest = shared(g_newest).load();
    if (ClassEntry* known = find(newest, name)) {
      return known;
    }
    ClassEntry* entry = map_entry(name, size);
    if (entry == nullptr) {
      return nullptr;
    }
    entry->next = newest;
    if (cas(g_newest, newest, entry)) {
      return entry;
    }
    unmap_memory(entry, size);
  }
}

}  // namespace
}  // namespace mw

mw_monitor_t* mw_internal_class_monitor_v1(const char* name) {
  MW_PASS_TO_FIRST_COPY(mw_internal_class_monitor_v1, name)
  mw::ClassEntry* entry = mw::find_or_add(name);
  return entry != nullptr ? &entry->monitor : nullptr;
}
