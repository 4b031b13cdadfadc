// The mark word as a value. fast_path.h draws its layout; these are its legal moves, each one CAS:
//
//   from       to         by
//   unlocked   thin       any thread that enters
//   unlocked   biased     the thread that has completed a streak
//   biased     biased     its own thread, to renew the epoch
//   biased     biased     a thread that hashes while the owner is leaving; see below
//   biased     thin       a revoker that finds the lock held
//   biased     unlocked   a revoker that finds it idle
//   thin       thin       its owner, to change the depth of a hold that has no lock record
//   thin       unlocked   its owner's exit
//   thin       inflated   a thread that has to park, wait or hash; the owner stays the same
//   unlocked   inflated   a thread with no lock record to hold the hash
//   inflated   inflated   enter, exit and hand-off change the owner; anyone may ask for attention
//   inflated   inflated   its owner, to say whether the lock is awaited
//   inflated   unlocked   an exit that finds nobody waiting, or mw_destroy
//   unlocked   marked     a collector that forwards the object
//   biased     marked     the same, if the lock is idle and the bias is the collector's own
//   inflated   marked     the same, if the lock is idle and has not been deflated
//   marked     unlocked   mw_destroy
//
// A marked word is all address, with no sticky bits. It bears the biased tag and the id of no
// thread, so the inlined paths take it for another thread's lock, and leave it to the library.
//
// A bias cannot be taken from an owner that is halfway through an exit, and a hash must not wait
// for that owner. So the word then takes a *short hash* in place of its epoch. It still counts as
// biased, but bears the thin tag and an impossible slot, so that it equals no token. The short hash
// stays if the word is converted, and becomes an ordinary one when the lock is next unlocked.
#pragma once

#include <markword/internal/fast_path.h>

#include "lib/thread/token.hpp"

namespace mw {

class MarkWord {
 public:
  enum class Tag : uint8_t { unlocked, biased, thin, inflated, marked };

  static constexpr ThreadId kNobody = 0;
  static constexpr ThreadId kHashed = (1U << kThreadIdBits) - 1;  // No thread has this id.
  static constexpr uint32_t kSlots = 1U << MW_INTERNAL_SLOT_BITS;
  static constexpr uint32_t kNoSlot = kSlots;  // Held thin, with no lock record to spare.

  constexpr MarkWord() = default;
  constexpr explicit MarkWord(uint64_t bits) : bits_(bits) {}

  static constexpr MarkWord unlocked(ThreadId last, uint32_t streak) {
    return make(Tag::unlocked, last, streak);
  }
  static constexpr MarkWord hashed(uint32_t hash) { return make(Tag::unlocked, kHashed, hash); }
  static constexpr MarkWord biased(Token token) { return MarkWord(token.bits()); }
  static constexpr MarkWord thin(ThreadId owner, uint32_t slot) {
    return make(Tag::thin, owner, slot);
  }
  static constexpr MarkWord inflated(ThreadId owner, Handle monitor) {
    return make(Tag::inflated, owner, monitor);
  }

  // It has room for 60 bits, the lowest three of them 0.
  static constexpr bool can_point_to(uintptr_t address) {
    return address % 8 == 0 && address >> kHighAddressShift <= UINT32_MAX;
  }
  static constexpr MarkWord marked(uintptr_t forwardee) {
    return make(Tag::biased, kHashed, forwardee >> kHighAddressShift)
        .with(kLowAddress, forwardee % (1U << kHighAddressShift) / 8);
  }

  [[nodiscard]] constexpr uint64_t bits() const { return bits_; }
  [[nodiscard]] constexpr Tag tag() const {
    return is_hashed_bias() ? Tag::biased : is_marked() ? Tag::marked : stored_tag();
  }
  [[nodiscard]] constexpr bool is_unlocked() const { return stored_tag() == Tag::unlocked; }
  [[nodiscard]] constexpr bool is_biased() const { return tag() == Tag::biased; }
  [[nodiscard]] constexpr bool is_thin() const { return tag() == Tag::thin; }
  [[nodiscard]] constexpr bool is_inflated() const { return stored_tag() == Tag::inflated; }
  [[nodiscard]] constexpr ThreadId thread() const { return get(kThread); }

  [[nodiscard]] constexpr bool is_marked() const {
    return stored_tag() == Tag::biased && thread() > kLastThreadId;
  }
  [[nodiscard]] constexpr uintptr_t forwardee() const {
    return uintptr_t{get(kPayload)} << kHighAddressShift | uintptr_t{get(kLowAddress)} * 8;
  }

  [[nodiscard]] constexpr bool is_hashed() const { return is_unlocked() && thread() == kHashed; }
  [[nodiscard]] constexpr bool is_hashed_bias() const {
    return stored_tag() == Tag::thin && slot() == kHashedBias;
  }

  // 0 unless the word itself has one. A short hash is spread over all 32 bits.
  [[nodiscard]] constexpr uint32_t hash() const {
    constexpr uint32_t kOddMultiplier = 0x9e3779b1;
    return is_hashed() ? get(kPayload) : short_hash() * kOddMultiplier;
  }

  // These two are of a biased word. The first keeps what it can of `hash`.
  [[nodiscard]] constexpr MarkWord with_short_hash(uint32_t hash) const {
    return become(thin(thread(), kHashedBias)).with(kShortHash, hash >> 8 != 0 ? hash >> 8 : hash);
  }
  // Thin by revocation, so the lock record has no displaced word.
  [[nodiscard]] constexpr MarkWord converted(uint32_t slot) const {
    return become(thin(thread(), slot | kConverted)).with(kShortHash, short_hash());
  }

  [[nodiscard]] constexpr Token token() const { return Token(bits_); }
  [[nodiscard]] constexpr uint32_t slot() const { return get(kSlot); }
  [[nodiscard]] constexpr bool is_converted() const {
    return is_thin() && (get(kPayload) & kConverted) != 0;
  }

  // A thin lock with no record has no displaced word either, and keeps its depth in the word.
  [[nodiscard]] constexpr bool is_unrecorded() const { return is_thin() && slot() == kNoSlot; }
  [[nodiscard]] constexpr uint32_t depth() const { return is_unrecorded() ? get(kDepth) : 0; }
  [[nodiscard]] constexpr MarkWord with_depth(uint32_t depth) const { return with(kDepth, depth); }

  [[nodiscard]] constexpr Handle monitor() const { return get(kMonitor); }
  [[nodiscard]] constexpr bool names_monitor(Handle handle) const {
    return is_inflated() && monitor() == handle;
  }

  // An inflated lock that anyone may take.
  [[nodiscard]] constexpr bool is_vacant() const { return is_inflated() && thread() == kNobody; }
  [[nodiscard]] constexpr bool is_free() const { return is_unlocked() || is_vacant(); }

  // Of an inflated lock: the exit cannot just clear the owner, and must visit the ObjectMonitor.
  // Set needlessly, it costs that visit and nothing else. While the lock is vacant, it asks
  // contenders to leave the lock to a starved request.
  [[nodiscard]] constexpr bool needs_attention() const { return get(kAttention) != 0; }

  // Before a release, the owner has predicates to test: see awaiters.hpp. Only it changes this.
  [[nodiscard]] constexpr bool is_awaited() const { return is_inflated() && get(kAwaited) != 0; }

  [[nodiscard]] constexpr unsigned age() const { return get(kAge); }

  // Hints, for which any value is harmless. Each step of debt halves a contender's spin, and each
  // step of penalty doubles the streak that earns a bias.
  [[nodiscard]] constexpr int spin_debt() const { return static_cast<int>(get(kSpinDebt)); }
  [[nodiscard]] constexpr int penalty() const { return static_cast<int>(get(kPenalty)); }

  [[nodiscard]] constexpr MarkWord with_owner(ThreadId owner) const { return with(kThread, owner); }
  [[nodiscard]] constexpr MarkWord with_attention(bool on) const { return with(kAttention, on); }
  [[nodiscard]] constexpr MarkWord with_awaited(bool on) const { return with(kAwaited, on); }
  [[nodiscard]] constexpr MarkWord with_age(unsigned age) const { return with(kAge, age); }
  [[nodiscard]] constexpr MarkWord with_penalty(int penalty) const {
    return with(kPenalty, penalty);
  }
  [[nodiscard]] constexpr MarkWord with_spin_debt(int debt) const {
    return is_marked() ? *this : with(kSpinDebt, debt);
  }

  // The other word's state, with this one's sticky bits.
  [[nodiscard]] constexpr MarkWord become(MarkWord state) const {
    return MarkWord((bits_ & MW_INTERNAL_STICKY) | (state.bits_ & ~MW_INTERNAL_STICKY));
  }

  constexpr bool operator==(const MarkWord&) const = default;

 private:
  struct Field {
    int shift;
    int width;
    [[nodiscard]] constexpr uint64_t mask() const { return ((uint64_t{1} << width) - 1) << shift; }
  };

  static constexpr Field kTag{0, 2};
  static constexpr Field kAge{2, 4};
  static constexpr Field kSpinDebt{6, 3};
  static constexpr Field kPenalty{MW_INTERNAL_PENALTY_SHIFT, 3};
  static constexpr Field kThread{12, 20};
  static constexpr Field kPayload{MW_INTERNAL_PAYLOAD_SHIFT, 32};
  static constexpr Field kSlot{MW_INTERNAL_PAYLOAD_SHIFT, MW_INTERNAL_SLOT_BITS + 1};
  static constexpr Field kDepth{40, 24};
  static constexpr Field kShortHash = kDepth;
  static constexpr Field kMonitor{MW_INTERNAL_PAYLOAD_SHIFT, 29};
  static constexpr Field kAwaited{61, 1};
  static constexpr Field kAttention{63, 1};
  static constexpr Field kLowAddress{2, 25};
  static constexpr int kHighAddressShift = 28;
  static constexpr uint32_t kConverted = kNoSlot << 1;
  static constexpr uint32_t kHashedBias = kNoSlot + 1;

  static constexpr MarkWord make(Tag tag, ThreadId thread, uint32_t payload) {
    return MarkWord(static_cast<uint64_t>(tag)).with(kThread, thread).with(kPayload, payload);
  }

  [[nodiscard]] constexpr Tag stored_tag() const { return static_cast<Tag>(get(kTag)); }

  [[nodiscard]] constexpr uint32_t short_hash() const {
    return is_hashed_bias() || is_converted() ? get(kShortHash) : 0;
  }

  [[nodiscard]] constexpr uint32_t get(Field field) const {
    return static_cast<uint32_t>((bits_ & field.mask()) >> field.shift);
  }

  [[nodiscard]] constexpr MarkWord with(Field field, uint64_t value) const {
    return MarkWord((bits_ & ~field.mask()) | value << field.shift);
  }

  uint64_t bits_ = 0;
};

// The table at the top of this file. Any thread may change the sticky bits in any state but marked.
constexpr bool is_legal_move(MarkWord from, MarkWord to) {
  const bool same_thread = from.thread() == to.thread();
  if (from.is_marked() || to.is_marked()) {
    return from.is_marked() ? to == from || to == MarkWord() : from.is_free() || from.is_biased();
  }
  switch (from.tag()) {
    case MarkWord::Tag::unlocked:
      return !to.is_vacant();
    case MarkWord::Tag::biased:
      return to.is_unlocked() || (same_thread && (to.is_biased() || to.is_converted()));
    case MarkWord::Tag::thin:
      return to.is_unlocked() || (same_thread && !to.is_biased());
    default:
      return to.is_unlocked() || to.names_monitor(from.monitor());
  }
}

// The inlined paths spell the same layout.
static_assert(MarkWord::thin(MarkWord::kHashed, 0).bits() ==
              (MW_INTERNAL_THREAD | MW_INTERNAL_TAG_THIN));
static_assert(MarkWord::biased(Token(1, 0)).is_biased() &&
              MarkWord::biased(Token(1, 0)).thread() == 1);
static_assert(MarkWord(MW_INTERNAL_STICKY).with_age(0).with_spin_debt(0).bits() ==
              MW_INTERNAL_PENALTY_MAX << MW_INTERNAL_PENALTY_SHIFT);

static_assert(MarkWord::marked(0).is_marked() && MarkWord::marked(0).thread() == kLastThreadId + 1);
static_assert(MarkWord::marked(0xfedcba9f7654328).forwardee() == 0xfedcba9f7654328);

}  // namespace mw
