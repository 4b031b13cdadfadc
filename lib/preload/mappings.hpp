// The calls that map memory. They pass through unchanged, and are watched only to learn which
// memory is shared: see shared_memory.hpp.
#pragma once

#include <array>
#include <string_view>

namespace mw::glibc {

// For start-up, while glibc's names are still its own.
void find_mapping_functions();

// What those names should then lead to.
struct MappingFunction {
  std::string_view name;
  const void* watcher;
};
std::array<MappingFunction, 5> mapping_functions();

}  // namespace mw::glibc
