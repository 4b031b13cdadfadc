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

  CallSite site;
  Words words;
};

// For start-up. False if there is no memory.
bool start_trails();

// One for each thread.
class Tracer {
 public:
  [[gnu::always_inline, gnu::no_sanitize_address]] void leave(Trail& trail, CallSite site) {
    trail.site = site;
    if ((site.sp >= readable_from_ && site.sp + sizeof trail.words <= readable_to_) ||
        can_read(site.sp, site.sp + sizeof trail.words)) [[likely]] {
      copy(trail.words, site.sp);
    } else {
      trail.words = {};
    }
  }

  // Of a call that is in progress. Like the next, it is 0 if the profile is full.
  profile::Ref stack_at(CallSite site, size_t most_frames = profile::kMaxFrames);

  // Goes on in the frames that the latest stack_at() has found.
  profile::Ref stack_of(const Trail& trail);

  // For a trail that is another thread's, or whose thread has left all its frames.
  void forget_frames() { frame_count_ = 0; }

  // For a new thread.
  void forget_stack() { readable_from_ = readable_to_ = 0; }

 private:
  struct Frame {
    uintptr_t pc;
    uintptr_t bottom;
    uintptr_t top;
  };

  // In pieces, or the compiler would make it a call or a string instruction.
  [[gnu::always_inline, gnu::no_sanitize_address]] static void copy(Trail::Words& to,
                                                                    uintptr_t from) {
    using Pair [[gnu::vector_size(16), gnu::aligned(8), gnu::may_alias]] = uintptr_t;
#pragma GCC unroll 16
    for (size_t i = 0; i < to.size() / 2; ++i) {
      reinterpret_cast<Pair*>(to.data())[i] = reinterpret_cast<const volatile Pair*>(from)[i];
    }
  }

  // Whether the stack that `sp` is in reaches as far as `end`.
  bool can_read(uintptr_t sp, uintptr_t end);

  // The part of the present stack that is known to be mapped.
  uintptr_t readable_from_;
  uintptr_t readable_to_;

  size_t frame_count_;
  std::array<Frame, profile::kMaxFrames> frames_;  // As stack_at() found them.
};

}  // namespace mw::checker
