// markword info
#pragma once

#include "tools/markword/preload.hpp"

namespace mw {

int info(const RuntimeFlags& flags);

}  // namespace mw
