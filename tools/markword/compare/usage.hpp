// What the processes of a job use while it runs.
#pragma once

#include "tools/markword/compare/job.hpp"

namespace mw::compare {

// In seconds so far, with that of the processes that have ended and were waited for.
double cpu_time_of(const Job& job);

// In bytes: what they have in memory together, with a page that they share counted once. If one of
// them alone has ever had more, then that.
double memory_of(const Job& job);

}  // namespace mw::compare
