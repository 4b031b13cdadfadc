// An inflated lock's common case: one CAS each way, and no visit to the monitor.
#pragma once

#include "lib/monitor/lock.hpp"

namespace mw {

// Tells exit_unattended() which word to expect. It must not release an awaited lock.
inline void note_inflated_hold(ThreadRecord& self, const uint64_t* word, MarkWord owned) {
  self.last_inflated = owned.is_awaited() ? nullptr : word;
  self.last_inflated_as = owned.with_attention(false).bits();
}

// For a caller whose home record mw_internal_fast_enter has published.
[[gnu::always_inline]] inline bool enter_vacant(ThreadRecord& self, uint64_t* word) {
  const MarkWord mark(shared(*word).load(kRelaxed));  // The CAS acquires.
  const MarkWord owned = mark.with_owner(self.id);
  if (!mark.is_vacant() || mark.needs_attention() || !Lock{word}.change(mark, owned)) {
    return false;
  }
  free_record(self.home(word));
  self.count_unrecorded(self, 1);
  note_inflated_hold(self, word, owned);
  return true;
}

// Succeeds only on a word that names this thread as the owner, and asks for no attention.
[[gnu::always_inline]] inline bool exit_unattended(ThreadRecord* self, uint64_t* word) {
  if (self == nullptr || self->last_inflated != word) {
    return false;
  }
  const MarkWord owned(self->last_inflated_as);
  if (!Lock{word}.change(owned, owned.with_owner(MarkWord::kNobody))) {
    self->last_inflated = nullptr;
    return false;
  }
  self->count_unrecorded(*self, -1);
  return true;
}

}  // namespace mw
