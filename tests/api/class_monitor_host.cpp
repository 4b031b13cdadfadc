// Usage: class_monitor_host PLUGIN...
// Plugins that share no symbol still share class monitors, and those outlive the plugins.
#include <dlfcn.h>

#include <set>

#include "../preload/support/check.h"
#include "class_monitor_plugin.hpp"

namespace {

ClassMonitors ask(const char* path, bool unload) {
  void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) {
    fail("%s\n", dlerror());
  }
  ClassMonitors monitors;
  reinterpret_cast<decltype(&list_class_monitors)>(dlsym(plugin, "list_class_monitors"))(monitors);
  if (unload) {
    OK(dlclose(plugin));
    CHECK(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr);
  }
  return monitors;
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc > 2);
  const std::vector<markword::Monitor*> shared = ask(argv[1], true).shared;
  CHECK(shared.front() == &markword::class_monitor<Widget>());
  const std::scoped_lock lock(*shared.front());

  std::set<markword::Monitor*> seen(shared.begin(), shared.end());
  CHECK_EQ(seen.size(), shared.size());
  for (int i = 1; i < argc; ++i) {
    const ClassMonitors monitors = ask(argv[i], false);
    CHECK(monitors.shared == shared);
    for (markword::Monitor* local : monitors.local) {
      CHECK(seen.insert(local).second);
    }
  }
}
