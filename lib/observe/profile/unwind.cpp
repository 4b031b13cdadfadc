#include "lib/observe/profile/unwind.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>
#include <ctime>

#include "arch/port.hpp"
#include "lib/observe/profile/frame_rules.hpp"

namespace mw::profile {
namespace {

constexpr int kMostSteps = 256;  // Garbage can lead in a circle.

// The registers of one frame after another. A value that is not known is 0.
class Frames {
 public:
  // Starts in the frame at `frame_address`, which is at `pc` and has saved every register that its
  // caller may need. Clang knows that address only from the frame pointer.
  Frames(uintptr_t pc, uintptr_t frame_address, uintptr_t frame_pointer) : pc_(pc - 1) {
    if (find_frame_rules(pc_, frame_)) {
      const Rule rule = frame_.rules[kFrameAddress];
      registers_[rule.base] =
          rule.base == stack_pointer() ? frame_address - rule.offset : frame_pointer;
    }
  }

  [[nodiscard]] uintptr_t pc() const { return pc_; }

  bool move_to_caller() {
    if (!find_frame_rules(pc_, frame_) || frame_.rules[kReturnAddress].kind == Rule::unchanged) {
      return false;
    }
    registers_[kFrameAddress] = value_of(kFrameAddress);
    Registers caller{};
    for (uint8_t number = 0; number <= kReturnAddress; ++number) {
      caller[number] = value_of(number);
    }
    caller[stack_pointer()] = registers_[kFrameAddress];
    registers_ = caller;
    const uintptr_t next = caller[kReturnAddress] & kAddressBits;
    pc_ = frame_.is_signal_frame ? next : next - 1;
    return next != 0;
  }

 private:
  using Registers = std::array<uintptr_t, kFrameAddress + 1>;

  static size_t stack_pointer() { return __builtin_dwarf_sp_column(); }

  uintptr_t value_of(uint8_t number) {
    const Rule rule = frame_.rules[number];
    switch (rule.kind) {
      case Rule::unchanged:
        return registers_[number];
      case Rule::sum:
        return registers_[rule.base] + rule.offset;
      case Rule::word_at_sum:
        return word_at(registers_[rule.base] + rule.offset);
      default:
        return 0;
    }
  }

  [[gnu::no_sanitize_address]] uintptr_t word_at(uintptr_t address) {
    const uintptr_t page = address / kSmallestPage;
    if (address % sizeof address != 0 || (page != readable_page_ && !is_readable(address))) {
      return 0;
    }
    readable_page_ = page;
    return *reinterpret_cast<const volatile uintptr_t*>(address);
  }

  uintptr_t pc_;
  uintptr_t readable_page_ = reinterpret_cast<uintptr_t>(this) / kSmallestPage;
  Registers registers_{};
  FrameRules frame_;
};

[[gnu::noinline]] void walk_frames(void* frame_address, void* frame_pointer,
                                   bool (*visit)(uintptr_t, void*), void* argument) {
  Frames frames(reinterpret_cast<uintptr_t>(__builtin_return_address(0)) & kAddressBits,
                reinterpret_cast<uintptr_t>(frame_address),
                reinterpret_cast<uintptr_t>(frame_pointer));
  for (int step = 0; step < kMostSteps && frames.move_to_caller() && visit(frames.pc(), argument);
       ++step) {
  }
}

}  // namespace

// The kernel reads the word to compare it, and reports a fault where we would crash. Every sandbox
// allows this call, as glibc's locks make it. Its deadline has passed, so it never sleeps.
bool is_readable(uintptr_t address) {
  constexpr uint32_t kUnlikelyValue = 0x9e3779b9;
  const timespec long_ago{};
  const long result =
      system_call(SYS_futex, address, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME,
                  kUnlikelyValue, &long_ago, nullptr, FUTEX_BITSET_MATCH_ANY);
  return result == -EAGAIN || result == -ETIMEDOUT;
}

[[gnu::noinline]] void unwind(bool (*visit)(uintptr_t, void*), void* argument) {
  __builtin_unwind_init();  // Saves the registers.
  walk_frames(__builtin_dwarf_cfa(), __builtin_frame_address(0), visit, argument);
  __asm__ volatile("");  // Keeps this frame under that call.
}

}  // namespace mw::profile
