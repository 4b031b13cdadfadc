// Whether a thread should spin, and for how long. As bias.hpp says, this only advises.
#pragma once

#include "futex/spin.hpp"

namespace mw::policy {

// Whether spinning is allowed, and the thread that is waited for could be running.
bool may_spin();

// Tells may_spin() of the caller's CPU, for a thread that wakes others and may never wait itself.
void note_running_cpu();

enum class Spin : uint8_t { to_enter, for_rwlock, for_request, for_signal };

// A lock's debt is its history of spins that failed, in three bits.
inline constexpr int kMaxSpinDebt = 7;
Spinner spinner(Spin purpose, int debt = 0);
int next_spin_debt(int debt, bool succeeded);

// About runs: see queue/runs.hpp. A lock that is free for this long is in none.
Nanos gap_in_run();
Spinner patient_spinner(Nanos patience);
Nanos patience_after(Nanos run);

// Whether a contender with this patience should park, if others wait for a lock in a run.
bool sits_out(Nanos patience);

// For a wait on a signal or a notify, by a thread whose last spins have failed this often in a row.
bool spins_for_signal(uint32_t failures);

// Within such a spin: whether to go on without yielding.
bool keeps_cpu(Nanos spun);
bool may_yield();

// A yield that began at `start` has just returned.
void note_yield(Nanos start);

}  // namespace mw::policy
