// A set of handles in one word, which lets a scan pass most of a table by.
//
// A handle is cut into three digits, and each digit marks one bit in a field of its own. So the set
// may seem to have members that nobody added, made of the digits of others, but it never loses one.
// How many there can be depends on the number of real members, and hardly on the size of the table.
#pragma once

#include <bit>

#include "futex/pool.hpp"

namespace mw {

class Sieve {
 public:
  constexpr explicit Sieve(uint64_t bits) : bits_(bits) {}

  // To add a member is to set these.
  static constexpr uint64_t bits_of(Handle handle) {
    return uint64_t{1} << handle % kLows | uint64_t{1} << (kLows + handle / kLows % kMiddles) |
           uint64_t{1} << (kLows + kMiddles + handle / (kLows * kMiddles) % kHighs);
  }

  [[nodiscard]] constexpr bool has(uint64_t member) const { return (member & ~bits_) == 0; }

  // Visits the items of a ChunkTable that are members, and perhaps others.
  template <class Table, class Visit>
  void for_each(const Table& table, Visit visit) const {
    for (Handle base = 0, last = table.last_handle(); base <= last; base += kSpan) {
      for_each_digit(kLows + kMiddles, kHighs, [&](Handle high) {
        for_each_digit(kLows, kMiddles, [&](Handle middle) {
          for_each_digit(0, kLows, [&](Handle low) {
            if (auto* item = table.find(base + (high * kMiddles + middle) * kLows + low)) {
              visit(*item);
            }
          });
        });
      });
    }
  }

 private:
  static constexpr Handle kLows = 32;
  static constexpr Handle kMiddles = 16;
  static constexpr Handle kHighs = 16;
  static constexpr Handle kSpan = kLows * kMiddles * kHighs;  // Handles this far apart look alike.

  template <class Visit>
  void for_each_digit(Handle first_bit, Handle width, Visit visit) const {
    for (uint64_t left = bits_ >> first_bit & ((uint64_t{1} << width) - 1); left != 0;
         left &= left - 1) {
      visit(std::countr_zero(left));
    }
  }

  uint64_t bits_;
};

// Writes only if it has to, so that a member which comes again leaves the cache line shared.
inline void add_to_sieve(uint64_t& sieve, uint64_t member) {
  if (!Sieve(shared(sieve).load()).has(member)) {
    shared(sieve).fetch_or(member);
  }
}

}  // namespace mw
