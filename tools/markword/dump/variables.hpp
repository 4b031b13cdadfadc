// The variables in which a held mutex may be found. The runtime keeps no list of mutexes.
#pragma once

#include "tools/markword/symbols.hpp"

namespace mw::dump {

// The addresses of the variables that have a symbol, and the size and alignment of a mutex.
std::vector<uintptr_t> mutex_sized_variables(const Symbolizer& symbols);

}  // namespace mw::dump
