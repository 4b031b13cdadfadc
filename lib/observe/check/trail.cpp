// A program that makes many locks needs a stack for each. So unlike the recorder's unwinder, this
// one follows only the two registers that compilers address frames by, and remembers their rules.
#include "lib/observe/check/trail.hpp"

#include <sys/auxv.h>

#include <span>

#include "lib/base/address.hpp"
#include "lib/observe/check/outbox.hpp"
#include "lib/observe/profile/frame_rules.hpp"
#include "lib/observe/profile/stacks.hpp"
#include "lib/observe/profile/unwind.hpp"

namespace mw::checker {
namespace {

using profile::kAddressBits;
using profile::kSmallestPage;
using profile::Rule;

// How to get from an instruction's frame to its caller's.
struct Step {
  Rule top;
  Rule return_address;
  Rule frame_pointer;
};

// Threads overwrite these without a lock. A mixture of two fails the check, and is looked up anew.
struct CachedStep {
  std::array<uint64_t, 3> rules;
  uint64_t check;
};

constexpr int kStepBits = 13;
constinit CachedStep* g_steps = nullptr;

constinit const void* g_main_thread_pointer = nullptr;
constinit uintptr_t g_in_main_stack = 0;

uintptr_t end_of_page(uintptr_t address) { return (address / kSmallestPage + 1) * kSmallestPage; }

// Asks the kernel about each page from `page` on. Returns the first that is bad, or not needed.
uintptr_t readable_until(uintptr_t page, uintptr_t end) {
  while (page < end && profile::is_readable(page)) {
    page += kSmallestPage;
  }
  return page;
}

uint8_t stack_register() { return __builtin_dwarf_sp_column(); }
uint8_t frame_register() { return stack_register() == 7 ? 6 : 29; }  // x86-64, or AArch64.

uint64_t packed(Rule rule) {
  return uint64_t{static_cast<uint32_t>(rule.offset)} << 32 | rule.base << 8 | rule.kind;
}

Rule unpacked(uint64_t bits) {
  return {Rule::Kind(bits & 0xff), static_cast<uint8_t>(bits >> 8),
          static_cast<int32_t>(bits >> 32)};
}

[[gnu::noinline]] std::array<uint64_t, 3> look_up_rules(uintptr_t pc) {
  profile::FrameRules found;
  if (!profile::find_frame_rules(pc, found)) {
    return {};
  }
  return {packed(found.rules[profile::kFrameAddress]), packed(found.rules[profile::kReturnAddress]),
          packed(found.rules[frame_register()])};
}

Step step_at(uintptr_t pc) {
  const profile::Key key = profile::key_of(pc, profile::unloads_so_far());
  CachedStep& cached = g_steps[key >> (64 - kStepBits)];
  std::array rules{load_hint(cached.rules[0]), load_hint(cached.rules[1]),
                   load_hint(cached.rules[2])};
  const auto check = [&] {
    return key ^ rules[0] ^ std::rotl(rules[1], 21) ^ std::rotl(rules[2], 42);
  };
  if (load_hint(cached.check) != check()) {
    rules = look_up_rules(pc);
    for (size_t i = 0; i < rules.size(); ++i) {
      store_hint(cached.rules[i], rules[i]);
    }
    store_hint(cached.check, check());
  }
  return {unpacked(rules[0]), unpacked(rules[1]), unpacked(rules[2])};
}

// Calls `visit(pc, bottom, top)` for each frame while it returns true. `read` gives a word of the
// stack, or 0. Frames must rise, so garbage leads nowhere for long.
template <class Read, class Visit>
void walk_from(CallSite at, Read read, Visit visit) {
  for (bool goes_on = true; goes_on && (at.pc & kAddressBits) != 0;) {
    const uintptr_t pc = (at.pc & kAddressBits) - 1;
    const Step step = step_at(pc);
    uintptr_t top = 0;
    const auto value_of = [&](Rule rule) -> uintptr_t {
      const uintptr_t base = rule.base == profile::kFrameAddress ? top
                             : rule.base == stack_register()     ? at.sp
                             : rule.base == frame_register()     ? at.fp
                                                                 : 0;
      const uintptr_t sum = base + rule.offset;
      return base == 0                ? 0
             : rule.kind == Rule::sum ? sum
             : rule.kind == Rule::word_at_sum
                 ? (sum >= at.sp && sum % sizeof sum == 0 ? read(sum) : 0)
                 : 0;
    };
    top = value_of(step.top);
    goes_on = visit(pc, at.sp, top) && top > at.sp;
    if (goes_on) {
      at = {value_of(step.return_address), top,
            step.frame_pointer.kind == Rule::unchanged ? at.fp : value_of(step.frame_pointer)};
    }
  }
}

// Addresses inside calls, innermost first.
class Calls {
 public:
  // False once there is no room for more.
  bool add(uintptr_t pc) {
    pcs_[count_++] = pc;
    key_ = profile::mixed(key_, pc);
    return count_ < pcs_.size();
  }

  [[nodiscard]] Ref record() const {
    return count_ == 0 ? 0 : profile::g_arena.find_or(key_, [this] { return append(); });
  }

 private:
  [[nodiscard, gnu::noinline]] Ref append() const {
    std::array<CodeAddress, profile::kMaxFrames> places;
    std::transform(pcs_.begin(), pcs_.begin() + count_, places.begin(), profile::code_address_of);
    return profile::append_stack({places.data(), count_});
  }

  size_t count_ = 0;
  profile::Key key_ = profile::key_of(profile::unloads_so_far());
  std::array<uintptr_t, profile::kMaxFrames> pcs_;
};

}  // namespace

bool start_trails() {
  g_main_thread_pointer = __builtin_thread_pointer();
  g_in_main_stack = getauxval(AT_RANDOM);
  g_steps = take_memory_for<CachedStep>(1 << kStepBits);
  return g_steps != nullptr;
}

// glibc puts a thread's descriptor above its stack, as the kernel puts the auxiliary data.
void Tracer::start() {
  constexpr uintptr_t kDeepestStack = 64 << 20;
  const void* thread = __builtin_thread_pointer();
  own_from_ = own_to_ = thread == g_main_thread_pointer ? g_in_main_stack : untagged(thread);
  own_floor_ = own_to_ - std::min(own_to_, kDeepestStack);
}

// An address is in the thread's own stack if no gap and no guard page lies between them.
uintptr_t Tracer::end_of_stack(uintptr_t sp) {
  if (sp >= own_floor_ && sp < own_from_) {
    const uintptr_t reach = readable_until(end_of_page(sp), own_from_);
    if (reach >= own_from_) {
      own_from_ = end_of_page(sp) - kSmallestPage;
    } else {
      own_floor_ = reach;
    }
  }
  return sp >= own_from_ && sp < own_to_ ? own_to_ : end_of_page(sp);
}

[[gnu::no_sanitize_address]] void Tracer::leave(Trail& trail, const CallSite& site) {
  const size_t count = site.sp == 0 ? 0 : (end_of_stack(site.sp) - site.sp) / sizeof(uintptr_t);
  trail.site = site;
  for (size_t i = 0; i < trail.words.size(); ++i) {
    trail.words[i] = i < count ? reinterpret_cast<const volatile uintptr_t*>(site.sp)[i] : 0;
  }
}

Ref Tracer::stack_at(CallSite site, size_t most_frames) {
  constexpr uintptr_t kLargestFrame = 8 << 20;
  Calls calls;
  frame_count_ = 0;
  uintptr_t end = end_of_stack(site.sp);
  const auto read = [&](uintptr_t address) __attribute__((no_sanitize_address))->uintptr_t {
    if (address >= end && address - end < kLargestFrame) {
      end = readable_until(end / kSmallestPage * kSmallestPage, address + 1);
    }
    return address < end ? *reinterpret_cast<const volatile uintptr_t*>(address) : 0;
  };
  walk_from(site, read, [&](uintptr_t pc, uintptr_t bottom, uintptr_t top) {
    frames_[frame_count_++] = {pc, bottom, top};
    return calls.add(pc) && frame_count_ < most_frames;
  });
  return calls.record();
}

Ref Tracer::stack_of(const Trail& trail) {
  Calls calls;
  bool has_room = true;
  Frame last{};
  const auto read = [&](uintptr_t address) -> uintptr_t {
    const size_t index = (address - trail.site.sp) / sizeof address;
    return index < trail.words.size() ? trail.words[index] : 0;
  };
  walk_from(trail.site, read, [&](uintptr_t pc, uintptr_t bottom, uintptr_t top) {
    last = {pc, bottom, top};
    return has_room = calls.add(pc);
  });
  bool is_beyond = false;
  for (const Frame& frame : std::span(frames_).first(frame_count_)) {
    has_room = has_room && (!is_beyond || calls.add(frame.pc));
    is_beyond |= frame.bottom == last.bottom && frame.top == last.top;
  }
  return calls.record();
}

}  // namespace mw::checker
