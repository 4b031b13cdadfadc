#include "lib/runtime/descriptor.hpp"

namespace mw {

// No linker may discard it. It is not const, so that it lies in the writable data.
extern Descriptor g_descriptor MW_PRIVATE_EXPORT("descriptor");

[[gnu::used, gnu::retain]] constinit Descriptor g_descriptor{
    .header = {.self = &g_descriptor, .layout = descriptor_layout()},
    .threads = &g_threads,
    .monitors = &g_monitors.items(),
    .counters = &g_counters,
    .options = &g_options,
    .startup = &g_startup,
    .used_tids = &g_used_tids,
    .window = &profile::g_window,
};

}  // namespace mw
