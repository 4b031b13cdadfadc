// Where a reader outside the process finds the runtime's state. The runtime never uses it.
#pragma once

#include <markword/markword.h>

#include <array>

#include "lib/base/options.hpp"
#include "lib/base/process.hpp"
#include "lib/monitor/mark_word.hpp"
#include "lib/monitor/object_table.hpp"
#include "lib/observe/counters.hpp"
#include "lib/observe/profile/window.hpp"
#include "lib/queue/object_monitor.hpp"
#include "lib/rwlock/rwlock.hpp"

namespace mw {

// The same in every release. A reader searches the library's data in memory for it, as the file
// may have been replaced since it was loaded.
struct DescriptorHeader {
  static constexpr std::array<char, 16> kMagic{"markword state\n"};

  std::array<char, 16> magic = kMagic;
  const void* self;  // Tells the descriptor from a copy of it.
  std::array<uint32_t, 3> version{MW_VERSION_MAJOR, MW_VERSION_MINOR, MW_VERSION_PATCH};
  uint32_t layout;
};

// The rest is for a reader with the same version and layout.
struct Descriptor {
  DescriptorHeader header;
  const ThreadTable* threads;
  const MonitorPool::Table* monitors;
  const ObjectEntryPool::Table* object_entries;
  const decltype(g_counters)* counters;
  const decltype(g_options)* options;
  const Startup* startup;
  const UsedTids* used_tids;
  const profile::WindowControl* window;
};

// Catches most differences between two builds that bear one version.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
consteval uint32_t descriptor_layout() {
  uint32_t hash = 0;
  for (const size_t fact :
       {sizeof(Descriptor), sizeof(ThreadRecord), offsetof(ThreadRecord, safepoint),
        offsetof(ThreadRecord, unrecorded_holds), offsetof(ThreadRecord, blocker),
        offsetof(ThreadRecord, origin), offsetof(ObjectWaiter, thread),
        offsetof(ObjectWaiter, object), sizeof(ObjectMonitor), offsetof(ObjectMonitor, word),
        sizeof(RwLock), sizeof(Startup), sizeof(g_counters), kCounterNames.size(), kOptions.size(),
        offsetof(ThreadRecord, detour), sizeof(profile::WindowControl)}) {
    hash = hash * 65599 + static_cast<uint32_t>(fact);
  }
  return hash;
}
#pragma GCC diagnostic pop

}  // namespace mw
