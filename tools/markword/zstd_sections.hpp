// libelf reads sections that are compressed with zstd only from version 0.189 on, and only if it
// was built to.
#pragma once

#include "tools/markword/owned_descriptor.hpp"

namespace mw {

// The ELF file itself, or a copy in memory in which those sections are expanded.
OwnedDescriptor without_zstd_sections(OwnedDescriptor file);

}  // namespace mw
