/* The runtime's counters, for programs that are linked to it. */
#pragma once

#include <markword/markword.h>

#include "check.h"

static inline uint64_t count_of(const char* name) {
  uint64_t value = 0;
  OK(mw_get_counter(name, &value));
  return value;
}
