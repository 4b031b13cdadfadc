// The state of a read-write lock, as a value. From bit 63 down:
//
//   counted readers (32, signed) | period (24) | phase (2) | flags (6)
//
// Threads sleep on the low half, which does not change as readers come and go. Whoever wakes a
// thread changes that half first, for the sake of one that is not in the kernel's queue just then.
#pragma once

#include <cstdint>

namespace mw {

// glibc's three kinds, by its numbers, and that of the linked interface.
enum class Preference : uint8_t {
  readers,           // Readers that arrive under a writer go before the next one.
  writers,           // The next writer goes first. Both admit a reader while the lock is read.
  writers_strictly,  // A waiting writer always holds new readers back.
  turns,             // It holds a new reader back only until one write is over.
};

// Read bias comes in periods, each with its own number. A reader's lock record counts only in the
// period that it names, so one left from a lock that was abandoned means nothing.
enum class ReadBias : uint8_t {
  off,
  on,        // Readers may publish themselves in their lock records.
  revoking,  // No longer, but some of those records may not be visible yet.
  draining,  // The handshake is done, so a scan finds every such reader.
};

class RwWord {
 public:
  static constexpr uint64_t kWriter = 1;
  static constexpr uint64_t kWriterWaits = 2;  // If readers are preferred, only once it sleeps.
  static constexpr uint64_t kReadersSleep = 4;
  static constexpr uint64_t kReadersDue = 8;  // A hint: some have been woken, and none has come.

  // Two bits, which are set and cleared together. But a reader that cannot tell yet whether it will
  // wake a writer clears the first alone: that changes the low half, and keeps the request.
  static constexpr uint64_t kWriterHasLooked = 16;
  static constexpr uint64_t kWritersSleep = 32 | kWriterHasLooked;

  // Where turns are taken, no readers are ever due. The bit says instead that a writer has starved.
  static constexpr uint64_t kWriterDue = kReadersDue;

  static constexpr int32_t kMaxReaders = 1 << 30;

  constexpr explicit RwWord(uint64_t bits) : bits_(bits) {}

  [[nodiscard]] constexpr uint64_t bits() const { return bits_; }
  [[nodiscard]] constexpr uint32_t low_half() const { return static_cast<uint32_t>(bits_); }
  [[nodiscard]] constexpr bool has(uint64_t flags) const { return (bits_ & flags) != 0; }
  [[nodiscard]] constexpr bool is_plain() const {
    return low_half() == 0 && readers() < kMaxReaders;  // No writer, sleeper or bias.
  }
  [[nodiscard]] constexpr bool has_sleepers() const { return has(kReadersSleep | kWritersSleep); }

  // Includes readers that wait for the writer to finish. Below zero if a thread has released a hold
  // that stands in another thread's lock record.
  [[nodiscard]] constexpr int32_t readers() const { return static_cast<int32_t>(bits_ >> 32); }

  [[nodiscard]] constexpr ReadBias phase() const { return ReadBias(bits_ >> kPhaseShift & 3); }

  // The period and its phase.
  [[nodiscard]] constexpr uint64_t bias() const { return bits_ & kBias; }

  // Whether a lock record that was published under `bias` still stands for a hold.
  [[nodiscard]] constexpr bool honours(uint64_t bias) const {
    return phase() != ReadBias::off && with_phase(ReadBias::on).bias() == bias;
  }

  [[nodiscard]] constexpr bool may_be_read() const {
    return !has(kWriter) && (readers() > 0 || phase() != ReadBias::off);
  }

  // Whether a new reader may count itself. Where readers are preferred or turns are taken, it does
  // so even under a writer, and so goes before the next one.
  [[nodiscard]] constexpr bool admits_reader(Preference preference) const {
    const bool lets_readers_join =
        preference == Preference::readers || preference == Preference::writers;
    return has(kWriter) ? preference == Preference::readers || preference == Preference::turns
                        : !has(kWriterWaits) || (may_be_read() && lets_readers_join);
  }

  // Whether a writer has anything to do: take the lock, or look for published readers.
  [[nodiscard]] constexpr bool interests_writer() const { return !has(kWriter) && readers() <= 0; }

  [[nodiscard]] constexpr RwWord with(uint64_t flags) const { return RwWord(bits_ | flags); }
  [[nodiscard]] constexpr RwWord without(uint64_t flags) const { return RwWord(bits_ & ~flags); }
  [[nodiscard]] constexpr RwWord plus_readers(int32_t count) const {
    return RwWord(bits_ + (static_cast<uint64_t>(count) << 32));
  }
  [[nodiscard]] constexpr RwWord with_phase(ReadBias phase) const {
    return without(3 << kPhaseShift).with(static_cast<uint64_t>(phase) << kPhaseShift);
  }
  [[nodiscard]] constexpr RwWord in_period(uint32_t period) const {
    return without(kBias)
        .with(uint64_t{period} << (kPhaseShift + 2) & kBias)
        .with_phase(ReadBias::on);
  }
  [[nodiscard]] constexpr RwWord unbiased(int32_t count) const {
    return without(kBias).plus_readers(count - readers());
  }

 private:
  static constexpr int kPhaseShift = 6;
  static constexpr uint64_t kBias = uint64_t{UINT32_MAX} >> kPhaseShift << kPhaseShift;

  uint64_t bits_;
};

// The legal moves. Readers come and go, and the flags of waiters change, in any state.
//
//   from                      to            by
//   off, no writer            on            a counted reader that has completed a streak
//   on                        revoking      anyone who needs to know the readers
//   revoking                  draining      the same, after the handshake
//   draining                  off           whoever finds that no published reader is left
//   off, no writer or reader  writer        a writer
//   writer                    no writer     any unlock
constexpr bool is_legal_move(RwWord from, RwWord to) {
  const int step = (static_cast<int>(to.phase()) - static_cast<int>(from.phase())) & 3;
  if (!to.has(RwWord::kWriter)) {
    return step <= 1;
  }
  return to.phase() == ReadBias::off && step == 0 &&
         (from.has(RwWord::kWriter) || from.readers() <= 0);
}

}  // namespace mw
