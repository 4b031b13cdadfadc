// A monitor, as the address of its mark word.
#pragma once

#include "lib/monitor/mark_word.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {

// A lock that the calling thread was given the address of.
struct Lock {
  uint64_t* word;

  [[nodiscard]] MarkWord load() const { return MarkWord(shared(*word).load()); }
  [[nodiscard]] bool change(MarkWord from, MarkWord to) const {
    check_move(from, to);
    return mw_internal_cas(word, from.bits(), to.bits());
  }

  [[nodiscard]] uintptr_t name() const { return reinterpret_cast<uintptr_t>(word); }
};

inline bool is_recorded_at_home(const ThreadRecord& thread, Lock lock) {
  return read_note(thread.home(lock.word)).lock == lock.name();
}

}  // namespace mw
