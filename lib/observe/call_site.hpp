// Where a call comes from, in enough detail to unwind its stack.
#pragma once

#include <cstdint>

namespace mw {

// The caller's registers, as they will be when the call returns. Zeros if there is no caller.
struct CallSite {
  uintptr_t pc;
  uintptr_t sp;
  uintptr_t fp;

  // Of the function that this is inlined into. It gets a frame record, which starts with `fp`.
  [[gnu::always_inline]] static CallSite here() {
    return {reinterpret_cast<uintptr_t>(__builtin_return_address(0)),
            reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()),
            *static_cast<const uintptr_t*>(__builtin_frame_address(0))};
  }
};

}  // namespace mw
