// Variables of another process, found by their symbols.
#pragma once

#include "tools/markword/symbols.hpp"

namespace mw::dump {

// The addresses of the variables that have a symbol, and the size and alignment of a mutex. A
// held one may be found there, as the runtime keeps no list.
std::vector<uintptr_t> mutex_sized_variables(const Symbolizer& symbols);

// 0 if there is none.
uintptr_t variable_named(const Symbolizer& symbols, std::string_view name);

}  // namespace mw::dump
