#include "lib/runtime/descriptor.hpp"

namespace mw {

// No linker may discard it. It is not const, so that it lies in the writable data.
extern Descriptor g_descriptor MW_PRIVATE_EXPORT("descriptor");

[[gnu::used, gnu::retain]] constinit Descriptor g_descriptor{
    .header = {.self = &g_descriptor, .layout = descriptor_layout()},
    .threads = &g_threads,
    .monitors = &g_monitors.items(),
    .object_entries = &g_object_entries.items(),
    .counters = &g_counters,
    .options = &g_options,
    .startup = &g_startup,
    .used_tids = &g_used_tids,
    .window = &profile::g_window,
};

// How lib/gdb/printer.py gets from a thread's id to its record, without debug information.
struct GdbLayout {
  const ThreadTable* threads;
  size_t size_of_record;
  size_t safepoint_in_record;
};
extern const GdbLayout g_gdb_layout MW_PRIVATE_EXPORT("gdb_layout");

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
constinit const GdbLayout g_gdb_layout{&g_threads, sizeof(ThreadRecord),
                                       offsetof(ThreadRecord, safepoint)};
#pragma GCC diagnostic pop

}  // namespace mw
