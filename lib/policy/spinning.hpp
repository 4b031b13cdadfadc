// Whether a thread should spin, and for how long. As bias.hpp says, this only advises.
#pragma once

#include "futex/spin.hpp"

namespace mw::policy {

// Whether spinning is allowed, and the thread that is waited for could be running.
bool may_spin();

// Tells may_spin() of the caller's CPU, for a thread that wakes others and may never wait itself.
void note_running_cpu();

enum class Spin : uint8_t { to_enter, to_break_in, after_knock, for_request };

// A lock's debt is its history of spins that failed, in three bits.
inline constexpr int kMaxSpinDebt = 7;
Spinner spinner(Spin purpose, int debt = 0);
int next_spin_debt(int debt, bool succeeded);

// Whether the caller should stop spinning for a lock, whatever its budget.
bool has_spun_enough(Nanos spun);

// For a read-write lock, and the end of that spin.
Spinner rwlock_spinner(int debt);
void note_rwlock_spin();

// About runs: see queue/runs.hpp. For how long a lock may be free as one begins, and later.
Nanos gap_in_run();
Nanos gap_that_ends_run();
Spinner patient_spinner(Nanos patience);
Nanos patience_after(Nanos run);
Nanos patience(Nanos earned, bool is_runner);
Spin spin_after_run(Nanos patience);
bool knocks(Nanos spun, Nanos patience);
Nanos pause_for_knock();

// Whether a contender with this patience should park, if others wait for a lock in a run.
bool sits_out(Nanos patience);

// About seats: see queue/seats.hpp. They apply once slow paths have run on more CPUs than this.
inline constexpr int kMostSpinners = 4;
bool has_many_cpus();

enum class Standing : uint8_t {
  newcomer,
  behind_others,  // A newcomer to a lock for which threads are parked.
  woken,
};
int seats_for(Standing standing);  // How many it may choose from: at most kMostSpinners.
Nanos longest_spin();

// Of a thread that finds a lock taken, this long after it last did.
enum class Pace : uint8_t { occasional, regular, rapid };
Pace pace_after(Nanos absence);

// How much longer a woken waiter should hold back, if a thread was turned away this long ago.
Nanos rest_of_turn(Nanos since_turned_away);

// A lock that each of its looks finds free has fallen idle.
Spinner idleness_spinner();

// For a thread that would wait for a read-write lock.
bool spins_for_rwlock(bool has_sleepers, uint32_t writers_ahead);

// For a wait on a signal or a notify, by a thread whose last spins have failed this often in a row.
Spinner signal_spinner(uint32_t failures);

// Within such a spin: whether to go on without yielding.
bool keeps_cpu(Nanos spun);
bool may_yield();

// A yield that began at `start` has just returned.
void note_yield(Nanos start);

}  // namespace mw::policy
