// What the threads of this round have done, kept in case it fails.
#pragma once

#include <cstdint>
#include <string>

namespace mw::sim {

void clear_trace();

// An access is `early` if it has taken a place before a store that had run already.
void record(const char* action, const void* site, const void* address, uint64_t value,
            bool early = false);
void print_trace();

// The same in every run, wherever the program was loaded.
uintptr_t offset_in_program(const void* site);

// "file:line", and the same for each function that it was inlined into.
std::string source_of(const void* site);

}  // namespace mw::sim
