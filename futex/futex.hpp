// The futex calls, all process-private.
#pragma once

#include <climits>
#include <cstdint>

#include "futex/deadline.hpp"

namespace mw::futex {

// Sleepers on one word can be told apart by a set of bits.
inline constexpr uint32_t kAnySleeper = UINT32_MAX;
inline constexpr int kEveryone = INT_MAX;

// Sleeps if the word is as expected, and may return for no reason. False once the deadline passed.
bool wait(const uint32_t* word, uint32_t expected, Deadline deadline = {},
          uint32_t sleepers = kAnySleeper);

// The same, for at most this long.
bool wait_for(const uint32_t* word, uint32_t expected, Nanos duration);

// Uses the address as a name only, so the memory may be gone. True if it found a sleeper. Under a
// filter it cannot tell sleepers apart, and if asked to, wakes them all.
bool wake(const uint32_t* word, int count = 1, uint32_t sleepers = kAnySleeper);

// Reads a word that may have been unmapped. False if so, or if it has another value.
bool still_holds(const uint32_t* word, uint32_t expected);

// Sleeps for at most this long.
void sleep_for(Nanos duration);

}  // namespace mw::futex
