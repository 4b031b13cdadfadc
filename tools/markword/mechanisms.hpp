// What a stack tells of a wait that is not ours to serve: which library's lock or signal it is.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "tools/markword/symbols.hpp"

namespace mw {

enum class Purpose : uint8_t {
  lock,
  idle,
  either,  // Programs build both from it.
};

struct Mechanism {
  std::string_view name;  // "GMutex", "Rust Condvar"
  Purpose purpose;
};

// Takes a whole stack, innermost first. Nothing if its names give nothing away.
std::optional<Mechanism> mechanism_in(std::span<const Frame* const> stack);

}  // namespace mw
