// Walks the calling thread's stack by .eh_frame, so it needs no frame pointers. Unlike libgcc's
// unwinder it trusts nothing that it finds on the stack: a fiber's first frame may hold anything.
#pragma once

#include <cstdint>

namespace mw::profile {

inline constexpr uintptr_t kSmallestPage = 4096;
inline constexpr uintptr_t kAddressBits =
    (uintptr_t{1} << 48) - 1;  // AArch64 signs with the others.

// Whether a load from this aligned address would succeed. It takes a system call.
bool is_readable(uintptr_t address);

// Calls `visit` with an address inside each call, innermost first, for as long as it returns true.
void unwind(bool (*visit)(uintptr_t pc, void* argument), void* argument);

}  // namespace mw::profile
