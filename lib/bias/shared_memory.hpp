// Where the program has mapped shared memory. A lock there is never biased: another process could
// not revoke the bias, and a second mapping would give the lock a second name.
//
// The interposer reports each mapping. No kernel answers the question safely: its files need a
// descriptor, which another thread may be counting on, and its calls may be filtered.
#pragma once

#include <cstddef>

#include "lib/base/private_export.hpp"

namespace mw {

// Safe in a signal handler.
void note_shared_memory(const void* start, size_t length) MW_PRIVATE_EXPORT("note_shared_memory");

// May also be true where shared memory once was, and between mappings if there were very many.
bool may_be_shared(const void* address) MW_PRIVATE_EXPORT("may_be_shared");

}  // namespace mw
