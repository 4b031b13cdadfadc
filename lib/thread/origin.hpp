// What lets a reader outside the process tell apart the threads that have had one kernel id. A
// mutex names its holder by that id alone, and goes on doing so once the holder has exited.
#pragma once

#include <pthread.h>

#include "arch/port.hpp"

namespace mw {

struct ThreadRecord;

struct Origin {
  pthread_t pthread;
  ThreadRecord* const* self;  // Thread-local, and points at the record while the thread lives.
  bool inherits_tid;          // An earlier thread with a record has had its id.
  bool inherits_reads;        // The record came with an earlier thread's read holds in it.
};

// The ids of all the threads that have had a record. Ids that are 262,144 apart count as one, which
// only makes a reader doubt a holder.
class UsedTids {
 public:
  static constexpr size_t byte_of(pid_t tid) { return static_cast<size_t>(tid) / 8 % kBytes; }
  static constexpr uint8_t bit_of(pid_t tid) { return 1U << static_cast<size_t>(tid) % 8; }

  // True if it was there already.
  bool add(pid_t tid) {
    return (shared(bits_[byte_of(tid)]).fetch_or(bit_of(tid), kRelaxed) & bit_of(tid)) != 0;
  }

 private:
  static constexpr size_t kBytes = (size_t{1} << 18) / 8;

  uint8_t bits_[kBytes] = {};
};

inline constinit UsedTids g_used_tids;

}  // namespace mw
