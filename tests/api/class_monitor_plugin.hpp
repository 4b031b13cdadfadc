// What class_monitor_host.cpp asks of each copy of class_monitor_plugin.cpp.
#pragma once

#include <markword/markword.hpp>
#include <vector>

struct Widget;

struct ClassMonitors {
  std::vector<markword::Monitor*> shared;  // Of types that are the same everywhere; Widget first.
  std::vector<markword::Monitor*> local;   // Of types that only have the same name everywhere.
};

extern "C" [[gnu::visibility("default")]] void list_class_monitors(ClassMonitors& monitors);
