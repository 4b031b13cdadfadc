// Which CPUs have each cache line. Caches never fill, and nothing is fetched ahead of its use.
//
// A read needs a copy of the line, and a write needs the only one. So does a CAS that fails. To get
// either from other CPUs is one transfer, however many of them have a copy.
#pragma once

namespace mw::counting {

// Returns at the moment when the access takes effect.
void touch(const void* address, bool writes);

}  // namespace mw::counting
