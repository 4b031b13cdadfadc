// A process's own files. In a container, or once they have been replaced, their paths lead us to
// other files or to none.
#pragma once

#include "tools/markword/dump/process.hpp"
#include "tools/markword/symbols.hpp"

namespace mw::dump {

// Reads each module from the file that was loaded, or else from the process's memory.
Symbolizer symbols_from_own_files(const Process& process, std::span<const std::string> debug_dirs);

}  // namespace mw::dump
