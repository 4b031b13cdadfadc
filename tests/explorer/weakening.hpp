// For tests/mutation/audit_orderings.py, which takes orderings away without building anything.
//
// EXPLORER_CENSUS=1 has each process print the atomic accesses that it has made, as it exits.
// EXPLORER_WEAKEN="SITE:LOSS ..." changes them. A site is an offset in the program, in hexadecimal.
// Its accesses are no longer sequentially consistent, and if the loss is `acquire`, `release` or
// `both` rather than `order`, they lose that as well.
#pragma once

#include <atomic>

namespace mw::sim {

void count_for_census(const void* site, bool reads, bool writes, std::memory_order order);
void restart_census();

std::memory_order weakened(const void* site, std::memory_order order);

}  // namespace mw::sim
