// Included before the interposer's sources, so that they replace nothing in libc. Scenarios call
// its functions by their own names.
#pragma once

#include <pthread.h>

#include "lib/preload/export.hpp"

#undef MW_INTERPOSE_AS
#define MW_INTERPOSE_AS(result, name) extern "C" result interposed_##name
