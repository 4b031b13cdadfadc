// Makes glibc's own names for the lock functions lead to ours.
//
// A preload only comes first in the global scope. A plug-in that is opened with RTLD_DEEPBIND or by
// dlmopen, and dlsym on a handle of libc, look in libc itself. Our conditions, our read-write locks
// and a biased mutex must never meet glibc's code. So the addresses in libc's table of dynamic
// symbols are replaced, in memory. No code is changed, and the loader goes on binding names as it
// always does: for any caller, and before any constructor runs.
#pragma once

#include <span>

#include "lib/base/loaded_object.hpp"

namespace mw::glibc {

// Whether some copy of the interposer has done this.
bool glibc_is_redirected();

// These return what stands in the way, as a clause about glibc, or null.
const char* check_redirection();
const char* redirect_glibc();

// A function of another library, whose calls are to come to ours.
struct Rebinding {
  const Symbol* symbol;  // Null if the library lacks it.
  void** original;       // Is given its address.
  void* ours;
};

// For start-up. Changes the library's symbols in the same way, and what the loader has already
// bound to them. Wherever that is refused, calls go on as before.
void rebind(const LoadedObject& library, std::span<const Rebinding> functions);

}  // namespace mw::glibc
