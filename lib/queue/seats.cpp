#include "lib/queue/seats.hpp"

#include "lib/base/address.hpp"

namespace mw {
namespace {

// Outside the locks, which have no room. Locks that share a row only have fewer spinners.
constexpr int kRowBits = 10;
struct alignas(kCacheLine) SeatRow {
  Nanos seats[policy::kMostSpinners];
  Nanos turned_away_at;  // A hint.
} g_seat_rows[1 << kRowBits];

SeatRow& row_of(const void* lock) { return g_seat_rows[hash_of_address(lock, kRowBits)]; }

// When the thread last found a lock taken, or got one after waiting.
constinit thread_local Nanos t_contended_at = 0;

}  // namespace

void Seating::arrive() {
  if (policy::has_many_cpus()) {
    const Nanos now = rough_now();
    pace_ = policy::pace_after(now - load_hint(t_contended_at));
    store_hint(t_contended_at, now);
  }
}

void Seating::note_entry() {
  if (policy::has_many_cpus()) {
    store_hint(t_contended_at, rough_now());
  }
}

bool Seating::take_seat(Lease& seat, Standing standing) {
  if (!policy::may_spin()) {
    return false;
  }
  found_no_seat_ = policy::has_many_cpus();
  for (int left = found_no_seat_ ? policy::seats_for(standing) : 0; left > 0 && found_no_seat_;) {
    found_no_seat_ = !seat.try_take(row_of(lock_).seats[--left], policy::longest_spin());
  }
  return !found_no_seat_;
}

void Seating::note_turned_away() const {
  if (policy::has_many_cpus()) {
    store_hint(row_of(lock_).turned_away_at, rough_now());
  }
}

Nanos Seating::rest_of_turn() const {
  if (pace_ == policy::Pace::occasional) {
    return 0;
  }
  const Nanos since = load_hint(row_of(lock_).turned_away_at);
  return policy::rest_of_turn(rough_now() - since);
}

}  // namespace mw
