// A read-write lock whose readers, while writes are rare, write nothing that they share.
#pragma once

#include "lib/rwlock/word.hpp"
#include "lib/thread_record.hpp"

namespace mw {

// Zero bytes are an unlocked one. The calls return 0 or an errno value; with no deadline they only
// try, and return EBUSY.
class RwLock {
 public:
  // The biased paths, which follow a mutex's: see fast_path.h. False sends the caller to the
  // library, with `published` as for a mutex.
  [[gnu::always_inline]] bool fast_read_lock(mw_internal_thread* self, bool& published) {
    const RwWord seen(shared(word_).load(kRelaxed));
    if (seen.phase() != ReadBias::on || self == nullptr) {
      return false;
    }
    LockRecord& record = self->records[mw_internal_home_slot(&word_)];
    if (shared(record.object).load(kRelaxed) != 0) {
      return false;
    }
    shared(record.displaced).store(seen.bias(), kRelaxed);
    shared(record.object).store(name(), kRelease);  // Pairs with a writer's scan.
    MW_INTERNAL_COMPILER_BARRIER();
    published = true;
    return RwWord(shared(word_).load(kAcquire)).bias() == seen.bias();  // Acquires the last write.
  }

  [[gnu::always_inline]] bool fast_unlock(mw_internal_thread* self) {
    if (self == nullptr) {
      return false;
    }
    LockRecord& record = self->records[mw_internal_home_slot(&word_)];
    if (shared(record.object).load(kRelaxed) != name()) {
      return false;
    }
    shared(record.object).store(name() | MW_INTERNAL_LEAVING, kRelaxed);
    MW_INTERNAL_COMPILER_BARRIER();
    const bool biased = RwWord(shared(word_).load(kRelaxed)).bias() == record.displaced;
    // If biased, the release, to a writer's scan. The lock is not touched again.
    shared(record.object).store(biased ? 0 : name(), kRelease);
    return biased;
  }

  int read_lock(Preference preference, bool published, const Deadline* deadline)
      MW_PRIVATE_EXPORT("read_lock");
  int write_lock(Preference preference, const Deadline* deadline) MW_PRIVATE_EXPORT("write_lock");
  int unlock(Preference preference) MW_PRIVATE_EXPORT("rw_unlock");

  // For a reader outside the process.
  [[nodiscard]] ThreadId writer() const { return writer_; }

 private:
  class Call;

  static constexpr int kMaxPenalty = MW_INTERNAL_PENALTY_MAX;

  [[nodiscard]] uintptr_t name() const { return reinterpret_cast<uintptr_t>(&word_) | kReading; }

  uint64_t word_;
  ThreadId writer_;  // Only ever compared with the reader's own id.
  uint32_t waiting_writers_;

  // Hints, as in a mark word, updated without a lock: any value is harmless.
  uint32_t reads_in_a_row_;
  uint8_t penalty_;
  uint8_t spin_debt_;
};

}  // namespace mw
