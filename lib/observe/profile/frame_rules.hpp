// What a module's .eh_frame says about one instruction: where its frame is, and where that frame
// keeps the registers of its caller. See "Call Frame Information" in the DWARF standard.
#pragma once

#include <array>
#include <cstdint>

namespace mw::profile {

// DWARF's registers 0 to 31 keep their numbers. The return address may be any other, and gets the
// next. The rest do not matter for finding frames, and share the last.
inline constexpr uint8_t kReturnAddress = 32;
inline constexpr uint8_t kIgnoredRegister = 33;
inline constexpr uint8_t kFrameAddress = 34;  // The "canonical frame address", as a base.

// A value: that of the register `base` plus `offset`, or the word at that address.
struct Rule {
  enum Kind : uint8_t { unchanged, unknown, sum, word_at_sum };

  Kind kind = unchanged;
  uint8_t base = 0;
  int32_t offset = 0;
};

struct FrameRules {
  std::array<Rule, kFrameAddress + 1> rules{};
  bool is_signal_frame = false;
};

// False if `pc` is in no code that has such rules.
bool find_frame_rules(uintptr_t pc, FrameRules& found);

}  // namespace mw::profile
