// The kinds of fault that `markword check` reports.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mw::checker {

enum class Kind : uint8_t {
  deadlock,
  lock_order,
  exit_holding,
  foreign_unlock,
  destroy_held,
  wait_holding,
};

inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"deadlock", "lock-order", "exit-holding", "foreign-unlock", "destroy-held", "wait-holding"});

constexpr std::string_view name_of(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

// In any letter case. Throws, with the names in its message, if there is none.
Kind kind_named(std::string_view name);

}  // namespace mw::checker
