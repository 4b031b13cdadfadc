// Experiments on the running glibc. Its ABI freezes little more than the sizes of its objects and
// their static initialisers, and private fields have moved within one release.
#pragma once

#include "lib/preload/glibc.hpp"

namespace mw::glibc {

// Tries everything that the interposer relies on, and fills in the facts. Returns what failed, as a
// clause about glibc, or null. No signal handler may have been installed yet.
const char* probe_locks(Facts& facts);

}  // namespace mw::glibc
