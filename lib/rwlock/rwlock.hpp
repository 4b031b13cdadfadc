// A read-write lock whose readers, while writes are rare, write nothing that they share.
#pragma once

#include <cstddef>

#include "lib/base/address.hpp"
#include "lib/base/private_export.hpp"
#include "lib/base/sieve.hpp"
#include "lib/policy/bias.hpp"
#include "lib/rwlock/word.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {

// Zero bytes are an unlocked one. The calls return 0 or an errno value; with no deadline they only
// try, and return EBUSY.
class RwLock {
 public:
  static constexpr size_t kGlibcSharedAt = 28;

  // The paths that the interposer inlines. False sends the caller to the library, with `published`
  // as for a monitor.
  [[gnu::always_inline]] inline bool fast_read_lock(ThreadRecord* self, bool& published);
  [[gnu::always_inline]] inline bool fast_write_lock(const ThreadRecord* self, const pid_t& tid);
  template <class IsOurs>
  [[gnu::always_inline]] inline bool fast_unlock(ThreadRecord* self, IsOurs is_ours);

  int read_lock(Preference preference, bool published, const Deadline* deadline)
      MW_PRIVATE_EXPORT("read_lock");
  int write_lock(Preference preference, const Deadline* deadline) MW_PRIVATE_EXPORT("write_lock");
  int unlock(Preference preference) MW_PRIVATE_EXPORT("rw_unlock");

  // Where turns are taken, for a thread that may be reading already: no waiting writer holds it
  // back.
  int read_lock_out_of_turn(bool published, const Deadline* deadline);

  // Both are for a caller that knows that no other call is waiting or under way.
  [[nodiscard]] bool is_idle();
  void forget_waiters();

  [[nodiscard]] RwWord word() const { return RwWord(shared(word_).load(kRelaxed)); }

  // For a reader outside the process.
  [[nodiscard]] pid_t writer() const { return writer_; }

 private:
  class Call;

  [[nodiscard]] uintptr_t name() const { return untagged(&word_) | kReading; }

  [[nodiscard]] uint16_t place() const { return hash_of_address(this, 16) | 1; }

  [[nodiscard]] bool earns_bias(const ThreadRecord& self, uint32_t reads) const {
    return reads >= load_hint(self.bias_after) << (load_hint(penalty_) & policy::kMaxPenalty);
  }

  // Takes the lock if it is idle, with no load first. That would stall after a recent CAS, or fetch
  // the cache line once to read and again to write.
  [[gnu::always_inline]] bool guess_read_lock(ThreadRecord& self) {
    if (!mw_internal_cas(&word_, 0, RwWord(0).plus_readers(1).bits())) [[unlikely]] {
      store_hint(self.unbiased_read, nullptr);
      return false;
    }
    const uint32_t reads = load_hint(reads_in_a_row_) + 1;
    store_hint(reads_in_a_row_, reads);
    if (earns_bias(self, reads)) [[unlikely]] {
      store_hint(self.unbiased_read, nullptr);
    }
    return true;
  }

  // For a counted reader that is not alone, while nobody waits.
  [[gnu::always_inline]] bool leave_other_readers() {
    const RwWord seen = word();
    return seen.is_plain() && seen.readers() > 0 &&
           mw_internal_cas(&word_, seen.bits(), seen.plus_readers(-1).bits());
  }

  void note_writer(pid_t tid) {
    shared(writer_).store(tid, kRelaxed);
    store_hint(reads_in_a_row_, 0);
  }

  uint64_t word_;

  // The kernel's id, which no thread of another process has either, or 0. The lock orders it for
  // the writer, and anyone else only compares it with an id of their own.
  pid_t writer_;
  uint32_t waiting_writers_;

  // Hints, as in a mark word, updated without a lock: any value is harmless.
  uint32_t reads_in_a_row_;
  uint8_t penalty_;
  uint8_t spin_debt_;
  uint16_t biased_at_;  // The place() of its latest period of bias, or 0.

  [[maybe_unused]] int glibc_writer_;
  [[maybe_unused]] int glibc_shared_;

  // A Sieve of the threads that may publish themselves, so that a writer need not look at others.
  // Only a writer that holds the lock clears it, and so never during a period of bias.
  uint64_t enrolled_;
};

// A biased read follows a biased monitor: see fast_path.h. The first load is only a guess, which a
// CAS or the last load confirms. No other thread writes the record.
//
// That first load acquires the last write, and the sieve as the period began. The rest needs no
// order of its own: if the last load shows the same period, the handshake that ends it comes later,
// and shows a writer the record and the sieve. Only after that can the sieve be cleared.
bool RwLock::fast_read_lock(ThreadRecord* self, bool& published) {
  static_assert(offsetof(RwLock, glibc_shared_) == kGlibcSharedAt);
  if (self == nullptr) [[unlikely]] {
    return false;
  }
  if (load_hint(self->unbiased_read) == this && guess_read_lock(*self)) {
    return true;
  }
  const RwWord seen(shared(word_).load(kAcquire));
  if (seen.phase() != ReadBias::on) {
    const uint32_t reads = load_hint(reads_in_a_row_);
    if (!seen.is_plain() || earns_bias(*self, reads)) [[unlikely]] {
      return false;
    }
    if (!mw_internal_cas(&word_, seen.bits(), seen.plus_readers(1).bits())) [[unlikely]] {
      store_hint(self->lost_race, true);
      return false;
    }
    store_hint(reads_in_a_row_, reads + 1);
    if (seen.readers() != 0) {  // Or else the line is likely to stay here.
      store_hint(self->counted_read, this);
    } else {
      store_hint(self->unbiased_read, this);
    }
    return true;
  }
  LockRecord& record = self->home(&word_);
  if (shared(record.object).load(kRelaxed) != 0 ||
      !Sieve(shared(enrolled_).load(kRelaxed)).has(self->sieve_bits)) [[unlikely]] {
    return false;
  }
  shared(record.displaced).store(seen.bias(), kRelaxed);
  MW_INTERNAL_COMPILER_BARRIER();
  shared(record.object).store(name(), kRelaxed);
  MW_INTERNAL_COMPILER_BARRIER();
  published = true;
  // A signal handler may have used the record between the two stores.
  return MW_INTERNAL_LIKELY(RwWord(shared(word_).load(kRelaxed)).bias() == seen.bias()) &&
         MW_INTERNAL_LIKELY(record.displaced == seen.bias()) &&
         MW_INTERNAL_LIKELY(self->may_use_bias());
}

bool RwLock::fast_write_lock(const ThreadRecord* self, const pid_t& tid) {
  if (self == nullptr || !mw_internal_cas(&word_, 0, RwWord::kWriter)) [[unlikely]] {
    return false;
  }
  note_writer(tid);
  return true;
}

// Guesses the word of a lock that is not biased, since loading it so soon after a CAS would stall.
//
// A counted reader does not even ask `is_ours`, whose load would fetch the cache line once to read
// and again to write. If its hint is stale and the lock is glibc's by now, the CAS fails, as the
// low half of a lock that is held there is never zero.
template <class IsOurs>
bool RwLock::fast_unlock(ThreadRecord* self, IsOurs is_ours) {
  if (self == nullptr) [[unlikely]] {
    return false;
  }
  LockRecord& record = self->home(&word_);
  if (MW_INTERNAL_USUALLY(shared(record.object).load(kRelaxed) != name())) {
    if (load_hint(self->counted_read) == this) [[unlikely]] {
      store_hint(self->counted_read, nullptr);
    } else if (!is_ours()) [[unlikely]] {
      return false;
    } else if (shared(writer_).load(kRelaxed) != 0) {
      shared(writer_).store(0, kRelaxed);
      return mw_internal_cas(&word_, RwWord::kWriter, 0);
    }
    return mw_internal_cas(&word_, RwWord(0).plus_readers(1).bits(), 0) || leave_other_readers();
  }
  return MW_INTERNAL_LIKELY(is_ours()) && MW_INTERNAL_LIKELY(record.depth == 0) &&
         leave_by_bias(record, name(), [&] {
           return MW_INTERNAL_LIKELY(RwWord(shared(word_).load(kRelaxed)).bias() ==
                                     record.displaced) &&
                  MW_INTERNAL_LIKELY(self->may_use_bias());
         });
}

}  // namespace mw
