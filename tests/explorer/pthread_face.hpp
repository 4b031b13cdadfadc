// Included before the interposer's sources, so that they replace nothing in libc. Scenarios call
// its functions by their own names.
#pragma once

#include <pthread.h>

#include "lib/preload/export.hpp"
#include "lib/preload/glibc.hpp"

#undef MW_INTERPOSE_AS
#define MW_INTERPOSE_AS(result, name) extern "C" result interposed_##name

// A simulated thread has no descriptor in glibc.
namespace mw::glibc {
const pid_t& id_from_cpu_clock();
}
#define thread_id id_from_cpu_clock
