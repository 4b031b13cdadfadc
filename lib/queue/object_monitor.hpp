// The queues of an inflated lock. Its owner stays in the mark word, so that a thread which finds
// the lock free, and leaves it with nobody to wake, never comes here.
#pragma once

#include "futex/object_waiter.hpp"
#include "futex/queue_lock.hpp"
#include "lib/monitor/mark_word.hpp"
#include "lib/policy/node_turn.hpp"
#include "lib/uring/rouser.hpp"

namespace mw {

// The qmode option, or what its `auto` stands for.
inline int qmode_or(int automatic) {
  const int32_t chosen = option(Option::qmode);
  return chosen != kAuto ? chosen : automatic;
}

// Whom an exit must wake once it has released the lock.
struct Successor {
  ObjectWaiter* waiter = nullptr;
  bool granted = false;  // Make it the owner instead of releasing.
};

// The same for a mutex, whose waiters all sleep on its own word.
struct WakeAdvice {
  ObjectWaiter* waiter = nullptr;  // It may have gone, and then gets a spare permit.
  uint32_t sleepers = 0;           // Its bit.
  bool reserve = false;            // Keep others from taking the mutex first.
};

// A monitor is open from inflation until deflation. It cannot be closed while a waiter is in one of
// its queues, so a queued waiter needs no other hold on it.
//
// Arriving threads push themselves on cxq with no lock. All else is under `queue_lock`, which is
// taken by the lock's owner and seldom by anyone else.
class alignas(kCacheLine) ObjectMonitor : public Pooled {
 public:
  // Of cxq: a handle below a count of openings, which tells one use of the monitor from the next.
  using Cxq = uint64_t;

  // Null if there is no memory. The caller fills in the public fields before publishing it.
  static ObjectMonitor* allocate();
  void free();

  [[nodiscard]] Cxq load_cxq() const { return shared(cxq_).load(); }
  static bool is_closed(Cxq cxq) { return static_cast<Handle>(cxq) == kClosed; }

  // Fails if cxq is no longer `seen`.
  bool push(Cxq seen, ObjectWaiter& waiter);

  // In a forked child, empties queues that are the parent's. Takes the queue lock if it has to.
  void forget_parent();

  QueueLock queue_lock;

  // The rest need the queue lock.

  // Succeeds only if nobody is in any queue.
  bool close();
  bool is_unwanted();
  bool has_entrants();

  // Marks the next entrant as woken or granted. Nobody, if one is awake already, unless `yielding`.
  Successor choose_successor(int qmode, bool yielding, Rouser& rouser);

  // For a mutex. Its waiter stays `queued` until it says itself that it has woken.
  void enqueue(ObjectWaiter& waiter);
  WakeAdvice advise_wake(int qmode);

  void remove_entrant(ObjectWaiter& waiter);

  // Makes a roused request that found the lock taken the first of EntryList.
  void requeue(ObjectWaiter& waiter);

  // Frees abandoned waiters, if there are any.
  void sweep();

  // The one call that needs no lock, for a waiter that is still queued. Fails if it was granted.
  bool abandon(ObjectWaiter& waiter);

  // Moves a waiter from the WaitSet to the entry queues, unless it is leaving.
  bool notify(ObjectWaiter& waiter, bool one_of_all);

  WaiterList wait_set;
  NodeTurn turn;
  const uint64_t* word;   // Whose monitor it is.
  Handle next_in_bucket;  // Of a mutex's: see monitor_table.hpp.
  uint32_t recursions;    // The owner's entries beyond the first. Only the owner uses it.
  MarkWord header;        // The displaced word.

  // The thin word that inflation replaced, for as long as its lock record still holds the depth
  // and perhaps the displaced word; afterwards 0.
  uint64_t replaced;

 private:
  static constexpr Handle kClosed = UINT32_MAX;

  static Cxq with_head(Cxq cxq, Handle head) { return (cxq & ~Cxq{UINT32_MAX}) | head; }

  void reopen();
  void gather();
  template <class First>
  ObjectWaiter* next_in_order(int qmode, First next_of);
  ObjectWaiter* next_to_wake(int qmode);
  [[nodiscard]] bool successor_is_awake(Nanos now) const;
  [[nodiscard]] bool hand_off_is_due(const ObjectWaiter& waiter, Nanos now) const;

  uint32_t fork_generation_;
  bool has_abandoned_;
  uint8_t tickets_;
  Cxq cxq_;
  WaiterList cxq_tail_;  // The older part of cxq, newest first, once it has been linked both ways.
  WaiterList entry_list_;
  WaiterList roused_;
  ObjectWaiter* successor_;  // If stale, an exit wakes one thread more than it had to.
  Nanos successor_woken_at_;
  Nanos handed_off_at_;
};

using MonitorPool = Pool<ObjectMonitor, Handle{1} << 24>;
extern MonitorPool g_monitors;

}  // namespace mw
