// markword check
#pragma once

#include "tools/markword/check/options.hpp"

namespace mw {

int check_program(const checker::Options& options);

}  // namespace mw
