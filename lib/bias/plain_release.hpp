// Lets the owner of a thin mutex release it by a plain store, while nobody sleeps on it. That
// halves the atomic instructions of a mutex that has no bias. Exclusion never depends on it.
//
// The danger is to wake-ups. Between the owner's load of the word and its store, another thread may
// ask to be woken, and the store wipes that request out. So plain releases come in periods, and a
// thread that is about to sleep ends the period:
//
//   An owner                                A sleeper
//   1. loads the period                     1. sets `contended`
//   2. loads the word, and stores it free   2. ends the period, and fences every thread
//   3. loads the period again, and wakes    3. looks at the word again
//      a sleeper if that has changed
//
// Either the owner's last load comes after the handshake and sees the change, or its store came
// before, and the sleeper sees that. An owner in a later period finds `contended` set.
//
// Periods are kept outside the mutexes, which may be gone once they are released. Mutexes share
// them by the hash of their addresses, so a million that are each slept on once cost few
// handshakes.
#pragma once

#include "arch/port.hpp"
#include "lib/base/address.hpp"
#include "lib/base/private_export.hpp"

namespace mw {

class ReleasePeriod {
 public:
  explicit ReleasePeriod(const void* mutex) : slot_(slots_[hash_of_address(mutex, kSlotBits)]) {}

  [[nodiscard]] bool is_on() const { return (seen_ & kOn) != 0; }

  // For an owner, after its store.
  [[nodiscard]] bool has_changed() const {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return shared(slot_).load(kRelaxed) != seen_;  // The sleeper's handshake orders it.
  }

  // Does nothing if the last one has not quite ended, or policy is against it.
  void begin();

  // For a thread that has just asked to be woken. Afterwards, an owner that wipes the request out
  // also wakes a sleeper. True if the period was over already, and so this has taken no time.
  [[nodiscard]] bool end(void (*fence_everyone)());

  // For good, where sleepers will run no handshake. It holds for releases that begin afterwards.
  void forbid();
  static void forbid_all();

 private:
  // A slot has three flags, and above them a count of periods.
  static constexpr uint32_t kOn = 1;
  static constexpr uint32_t kUnfenced = 2;  // Set with kOn, and cleared after the handshake.
  static constexpr uint32_t kForbidden = 4;
  static constexpr uint32_t kOnePeriod = 8;

  static constexpr int kSlotBits = 6;
  alignas(kCacheLine) static uint32_t slots_[1 << kSlotBits] MW_PRIVATE_EXPORT("release_periods");

  explicit ReleasePeriod(uint32_t& slot) : slot_(slot) {}

  uint32_t& slot_;
  uint32_t seen_ = shared(slot_).load();
};

}  // namespace mw
