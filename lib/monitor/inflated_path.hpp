// An inflated lock's common case: one CAS each way, and no visit to the monitor. The interposer
// inlines this, but programs do not.
#pragma once

#include "lib/thread/thread_record.hpp"

namespace mw {

// Tells exit_unattended() which word to expect.
inline void note_inflated_hold(ThreadRecord& self, const uint64_t* word, MarkWord owned) {
  self.last_inflated = word;
  self.last_inflated_as = owned.with_attention(false);
}

// For a caller whose home record mw_internal_fast_enter has published.
[[gnu::always_inline]] inline bool enter_vacant(ThreadRecord& self, uint64_t* word) {
  const MarkWord mark(shared(*word).load(kRelaxed));  // The CAS acquires.
  const MarkWord owned = mark.with_owner(self.id);
  if (!mark.is_vacant() || !mw_internal_cas(word, mark.bits(), owned.bits())) {
    return false;
  }
  shared(self.home(word).object).store(0, kRelease);  // Pairs with a revoker's load.
  self.count_unrecorded(self, 1);
  note_inflated_hold(self, word, owned);
  return true;
}

// Succeeds only on a word that names this thread as the owner, and asks for no attention.
[[gnu::always_inline]] inline bool exit_unattended(ThreadRecord* self, uint64_t* word) {
  if (self == nullptr || self->last_inflated != word) {
    return false;
  }
  const MarkWord owned = self->last_inflated_as;
  if (!mw_internal_cas(word, owned.bits(), owned.with_owner(MarkWord::kNobody).bits())) {
    self->last_inflated = nullptr;
    return false;
  }
  self->count_unrecorded(*self, -1);
  return true;
}

}  // namespace mw
