// One call on a read-write lock, beyond the biased paths.
//
// The holds on a lock are its counted readers plus the lock records that name it. Whether a sleeper
// can go on depends on the word alone, so the CAS that releases also decides whom to wake.
#pragma once

#include <bit>
#include <optional>

#include "lib/rwlock/rwlock.hpp"

namespace mw {

class RwLock::Call {
 public:
  // The linked interface lists a thread's holds, so there a stand-in will not do.
  Call(RwLock& lock, Preference preference, bool overtakes = false)
      : lock_(lock),
        preference_(preference),
        overtakes_(overtakes),
        self_(preference == Preference::turns ? current_thread() : current_or_stand_in()) {}

  int read_lock(bool published, const Deadline* deadline);
  int write_lock(const Deadline* deadline);
  void unlock();
  [[nodiscard]] bool is_idle() const;

 private:
  enum class Attempt : uint8_t { done, busy, stalled };

  [[nodiscard]] RwWord load() const { return RwWord(shared(lock_.word_).load()); }
  [[nodiscard]] bool takes_turns() const { return preference_ == Preference::turns; }
  [[nodiscard]] LockRecord& record() const { return self_.home(&lock_.word_); }
  [[nodiscard]] bool is_recorded() const {  // No other thread writes the record.
    return shared(record().object).load(kRelaxed) == lock_.name();
  }
  [[nodiscard]] pid_t tid() const { return takes_turns() ? self_.safepoint.tid() : own_tid(); }
  [[nodiscard]] bool is_writer() const { return shared(lock_.writer_).load(kRelaxed) == tid(); }
  [[nodiscard]] const uint32_t* futex_word() const {
    return reinterpret_cast<const uint32_t*>(&lock_.word_) +
           (std::endian::native == std::endian::big ? 1 : 0);
  }

  // Replaces the word, and wakes whoever can go on. The CAS is the last access.
  bool change(RwWord from, RwWord to) {
    check_move(from, to);
    return to.has_sleepers() ? change_and_wake(from, to)
                             : mw_internal_cas(&lock_.word_, from.bits(), to.bits());
  }

  template <class Change>
  void update(Change next) {
    for (RwWord word = load(); !change(word, next(word));) {
      word = load();
    }
  }

  // In call.cpp.
  int count_reader(bool under_writer);
  void count_towards_bias();
  bool release_read();
  Attempt try_write(uint64_t for_others);

  // In waiting.cpp. What call.cpp calls stays out of its flattened functions.
  [[gnu::noinline]] bool change_and_wake(RwWord from, RwWord to);
  [[gnu::noinline]] static void keep_away();
  template <class Try>
  bool spin(uint32_t writers_ahead, Try attempt);
  bool sleep(RwWord flagged, uint64_t sleepers, Deadline deadline);
  template <class Wait, class Abandon>
  bool block(BlockKind kind, Wait wait, Abandon abandon);
  int spin_and_sleep_to_read(Deadline deadline, bool& counted);
  [[gnu::noinline]] int wait_to_read(Deadline deadline);
  [[gnu::noinline]] void let_others_in(Deadline deadline) const;
  bool sleep_until_written(Deadline deadline);
  bool stop_holding_readers_back();
  void stop_waiting_to_write(bool entered);
  [[gnu::noinline]] bool wait_to_write(Deadline deadline);

  // In read_bias.cpp.
  [[gnu::noinline]] void begin_bias();
  [[gnu::noinline]] void check_spare_unlock() const;
  [[gnu::noinline]] bool prepare_scan(RwWord word);
  [[nodiscard, gnu::noinline]] std::optional<int32_t> published_readers(RwWord word) const;
  [[nodiscard]] std::optional<int32_t> published_among(Sieve enrolled, RwWord word) const;
  [[gnu::noinline]] bool leave_to_published_readers(RwWord word);
  [[gnu::noinline]] Attempt finish_draining(RwWord word);

  RwLock& lock_;
  const Preference preference_;
  bool overtakes_;  // It is a reader that no waiting writer holds back.
  ThreadRecord& self_;
};

}  // namespace mw
