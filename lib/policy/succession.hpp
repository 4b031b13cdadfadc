// Which waiter should be next, and whether others may overtake it. As bias.hpp says, this only
// advises.
#pragma once

#include "arch/port.hpp"

namespace mw::policy {

// HotSpot's wake orders, by its numbers. EntryList's head is woken unless it says otherwise.
enum class QMode : uint8_t {
  refill_newest_first,  // cxq moves to EntryList once that is empty.
  refill_oldest_first,  // The same in reverse, which gives the order of arrival.
  cxq_first,            // cxq's head is woken if there is one.
  cxq_to_tail,          // cxq always moves to EntryList.
  cxq_to_front,
};
QMode monitor_qmode();
QMode mutex_qmode();

// For a successor that was woken this long ago, and has neither entered nor parked again.
bool relies_on_successor(Nanos awake);

// For a waiter that has been overtaken.
bool hands_off(Nanos waited, Nanos since_last_hand_off);
bool reserves_for_request(Nanos waited);

// Whether a contender should still leave a free lock to the waiter that it is reserved for.
bool honours_reservation(Nanos age, bool for_request);

// How long a mutex's waiter may sit out a run without being called up.
Nanos longest_sitting_out();

// When an event loop should look again at a request that could not be queued.
Nanos request_retry_delay();

// About NUMA nodes: see queue/node_turn.hpp. The first limit makes crossings a small share of the
// hand-offs, and the second is for a lock that is held for long.
inline constexpr int kMostPassesInTurn = 64;
inline constexpr Nanos kLongestTurn = 50 * kMillisecond;
bool nodes_take_turns();
bool turn_goes_on(int passes, Nanos age);
int reach_for_nearby_waiter();

}  // namespace mw::policy
