// markword compare
#pragma once

#include "tools/markword/compare/options.hpp"

namespace mw {

int compare_sides(const compare::Options& options);

}  // namespace mw
