// A policy that answers at random, within the ranges that its interface states. The locks must be
// right all the same.
#include <csignal>

#include "lib/policy/bias.hpp"
#include "lib/policy/spinning.hpp"
#include "lib/policy/succession.hpp"
#include "tests/explorer/world.hpp"

namespace mw::policy {
namespace {

using world::choose;

bool toss() { return choose(2) == 0; }
Nanos any_time() { return choose(kMicrosecond << choose(8)); }
Spinner any_spinner() { return {any_time(), any_time(), any_time()}; }

}  // namespace

int raised_penalty(int /*penalty*/) { return static_cast<int>(choose(kMaxPenalty + 1)); }
uint32_t streak_for_bias(int /*penalty*/, bool /*first_use*/) { return choose(3); }
int32_t sampling_period() { return static_cast<int32_t>(choose(3)) + 1; }
bool grants_bias(bool /*first_use*/) { return choose(4) != 0; }
int revocation_signal() { return toss() ? SIGURG : 0; }
void note_handshake(Nanos /*start*/) {}
bool begins_plain_releases() { return choose(4) != 0; }
Nanos time_for_handshake() { return any_time(); }
void note_end_of_plain_releases(Nanos /*start*/) {}

bool may_spin() { return toss(); }
void note_running_cpu() {}
Spinner spinner(Spin /*purpose*/, int /*debt*/) { return any_spinner(); }
Spinner rwlock_spinner(int /*debt*/) { return any_spinner(); }
void note_rwlock_spin() {}
int next_spin_debt(int /*debt*/, bool /*succeeded*/) {
  return static_cast<int>(choose(kMaxSpinDebt + 1));
}
bool has_spun_enough(Nanos /*spun*/) { return choose(8) == 0; }
Nanos gap_in_run() { return any_time(); }
Nanos gap_that_ends_run() { return any_time(); }
Spinner patient_spinner(Nanos /*patience*/) { return any_spinner(); }
Nanos patience_after(Nanos /*run*/) { return any_time(); }
Nanos patience(Nanos /*earned*/, bool /*is_runner*/) { return any_time(); }
bool knocks(Nanos /*spun*/, Nanos /*patience*/) { return toss(); }
Nanos pause_for_knock() { return any_time(); }
Spin spin_after_run(Nanos /*patience*/) { return Spin::to_enter; }
bool sits_out(Nanos /*patience*/) { return toss(); }
bool has_many_cpus() { return toss(); }
int seats_for(Standing /*standing*/) { return static_cast<int>(choose(kMostSpinners + 1)); }
Nanos longest_spin() { return any_time(); }
Pace pace_after(Nanos /*absence*/) { return static_cast<Pace>(choose(3)); }
Nanos rest_of_turn(Nanos /*since_turned_away*/) { return any_time(); }
Spinner idleness_spinner() { return any_spinner(); }
bool spins_for_rwlock(bool /*has_sleepers*/, uint32_t /*writers_ahead*/) { return toss(); }
Spinner signal_spinner(uint32_t /*failures*/) { return toss() ? any_spinner() : Spinner(0, 0, 0); }
bool keeps_cpu(Nanos /*spun*/) { return toss(); }
bool may_yield() { return toss(); }
void note_yield(Nanos /*start*/) {}

QMode monitor_qmode() { return static_cast<QMode>(choose(5)); }
QMode mutex_qmode() { return monitor_qmode(); }
bool relies_on_successor(Nanos /*awake*/) { return toss(); }
bool hands_off(Nanos /*waited*/, Nanos /*since_last_hand_off*/) { return toss(); }
bool reserves_for_request(Nanos /*waited*/) { return toss(); }
bool honours_reservation(Nanos /*age*/, bool /*for_request*/) { return toss(); }
Nanos longest_sitting_out() { return any_time(); }
Nanos request_retry_delay() { return any_time(); }
bool nodes_take_turns() { return toss(); }
bool turn_goes_on(int /*passes*/, Nanos /*age*/) { return toss(); }
int reach_for_nearby_waiter() { return static_cast<int>(choose(4)); }

}  // namespace mw::policy
