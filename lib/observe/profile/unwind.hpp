// Walks the calling thread's stack by .eh_frame, so it needs no frame pointers. Unlike libgcc's
// unwinder it trusts nothing that it finds on the stack: a fiber's first frame may hold anything.
#pragma once

#include <cstdint>

namespace mw::profile {

// Calls `visit` with an address inside each call, innermost first, for as long as it returns true.
void unwind(bool (*visit)(uintptr_t pc, void* argument), void* argument);

}  // namespace mw::profile
