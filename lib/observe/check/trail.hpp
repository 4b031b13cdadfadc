// Stacks, at a price that every lock call can pay.
//
// A report shows where the outer lock was taken, but that it matters is known only later, when the
// function that took it may have returned. So an acquisition leaves a *trail*: a copy of the top of
// its stack. That is unwound only if it is needed. Where the copy ends, the walk goes on in the
// present stack, provided that the frame it has reached is still there.
#pragma once

#include "lib/observe/call_site.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::checker {

struct Trail {
  using Words = std::array<uintptr_t, 32>;  // Enough for std::lock_guard, unoptimised.

  alignas(16) Words words;  // So that no store spans two pages.
  CallSite site;
};

// For start-up. False if there is no memory.
bool start_trails();

// One for each thread.
class Tracer {
 public:
  // For a new thread, which calls this itself.
  void start();

  // Whether leave_quickly() will do.
  [[nodiscard]] bool knows_stack_at(const CallSite& site) const {
    return site.sp >= own_from_ && site.sp + sizeof(Trail::Words) <= own_to_;
  }

  [[gnu::always_inline, gnu::no_sanitize_address]] static void leave_quickly(Trail& trail,
                                                                             const CallSite& site) {
    // In pieces, or the compiler would make it a call or a string instruction.
    using Pair [[gnu::vector_size(16), gnu::aligned(8), gnu::may_alias]] = uintptr_t;
    const volatile Pair* from = reinterpret_cast<const volatile Pair*>(site.sp);
    trail.site = site;
#pragma GCC unroll 16
    for (size_t i = 0; i < trail.words.size() / 2; ++i) {
      reinterpret_cast<Pair*>(trail.words.data())[i] = from[i];
    }
  }

  void leave(Trail& trail, const CallSite& site);

  // Of a call that is in progress. Like the next, it is 0 if the profile is full.
  profile::Ref stack_at(CallSite site, size_t most_frames = profile::kMaxFrames);

  // Goes on in the frames that the latest stack_at() has found.
  profile::Ref stack_of(const Trail& trail);

  // For a trail that is another thread's, or whose thread has left all its frames.
  void forget_frames() { frame_count_ = 0; }

 private:
  struct Frame {
    uintptr_t pc;
    uintptr_t bottom;
    uintptr_t top;
  };

  // The end of what is sure to be mapped from `sp` on.
  uintptr_t end_of_stack(uintptr_t sp);

  // The part of the thread's own stack that has been seen. A coroutine's stack lies outside it,
  // and is never remembered, as it and its neighbours may be unmapped.
  uintptr_t own_from_;
  uintptr_t own_to_;
  uintptr_t own_floor_;  // The stack cannot reach below this.

  size_t frame_count_;
  std::array<Frame, profile::kMaxFrames> frames_;  // As stack_at() found them.
};

}  // namespace mw::checker
