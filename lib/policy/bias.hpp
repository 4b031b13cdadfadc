// Whether a lock should be biased.
//
// Everything in this folder only advises. A function takes plain facts and returns a choice, and
// whatever it returns, exclusion holds and no wake-up is lost. The explorer checks that, with a
// policy that answers at random.
#pragma once

#include "arch/port.hpp"

namespace mw::policy {

// A lock's penalty is its history of revocations, in three bits.
inline constexpr int kMaxPenalty = 7;
int raised_penalty(int penalty);

// How many entries in a row by one thread earn a bias.
uint32_t streak_for_bias(int penalty, bool first_use);

// A mutex counts one release in this many towards its streak. At least 1.
int32_t sampling_period();

// For a lock that has earned one.
bool grants_bias(bool first_use);

// The signal that a handshake should try first, or 0.
int revocation_signal();

// A handshake that began at `start` has just ended.
void note_handshake(Nanos start);

// About periods of plain releases: see bias/plain_release.hpp.
bool begins_plain_releases();
Nanos time_for_handshake();
void note_end_of_plain_releases(Nanos start);

}  // namespace mw::policy
