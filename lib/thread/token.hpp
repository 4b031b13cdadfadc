// A thread's name for the biases that it has now. A lock is biased for as long as it bears its
// thread's token, so one new epoch ends all of that thread's biases.
#pragma once

#include <markword/internal/fast_path.h>

#include "futex/pool.hpp"

namespace mw {

using ThreadId = Handle;
using Epoch = uint32_t;

inline constexpr int kThreadIdBits = 20;
// Ids that begin with five ones are left to the mark word, for its states that name no thread.
inline constexpr ThreadId kLastThreadId = (ThreadId{0b11111} << (kThreadIdBits - 5)) - 1;

// No lock ever bears a token of this epoch, so a thread that has reached it uses no bias again.
inline constexpr Epoch kFinalEpoch = UINT32_MAX;

// It is odd, and laid out as the word of a biased monitor. Other bits are ignored.
class Token {
 public:
  constexpr explicit Token(uint64_t bits) : bits_(bits) {}
  constexpr Token(ThreadId thread, Epoch epoch)
      : bits_(uint64_t{epoch} << MW_INTERNAL_PAYLOAD_SHIFT | thread << kThreadShift | 1) {}

  [[nodiscard]] constexpr uint64_t bits() const { return bits_; }
  [[nodiscard]] constexpr ThreadId thread() const {
    return static_cast<uint32_t>(bits_) >> kThreadShift;
  }
  [[nodiscard]] constexpr Epoch epoch() const { return bits_ >> MW_INTERNAL_PAYLOAD_SHIFT; }
  [[nodiscard]] constexpr bool is_final() const { return epoch() == kFinalEpoch; }

 private:
  static constexpr int kThreadShift = 32 - kThreadIdBits;

  uint64_t bits_;
};

}  // namespace mw
