// The queues of an inflated lock, and the choice of a successor from them. The lock's state stays
// in its own word, so that a thread which finds it free, and leaves it with nobody to wake, never
// comes here.
#pragma once

#include "futex/fork.hpp"
#include "futex/object_waiter.hpp"
#include "futex/queue_lock.hpp"
#include "lib/queue/node_turn.hpp"

namespace mw {

using policy::QMode;

struct Awaiter;

// How the queues reach the event loops, which are in a higher layer.
struct LoopCalls {
  void* (*post)(
      Handle request);  // Under the queue lock. Returns a loop that is owed a wake, or null.
  void (*wake)(void* loop);
};
extern const LoopCalls* g_loop_calls;  // Set before any request is queued.

// Whom an exit has chosen. Nothing has been woken yet: that takes a system call, which the exit
// makes once it has let go of the queue lock.
struct Successor {
  enum class Kind : uint8_t {
    nobody,
    thread,   // It will try for the lock.
    owner,    // It has been granted the lock, by a thread that yields.
    request,  // It has been posted to its loop.
  };

  Kind kind = Kind::nobody;
  ObjectWaiter* waiter = nullptr;
  void* loop = nullptr;
  bool reserves = false;  // It has been starved, so others should leave the lock to it.

  // True if no other waiter needs waking: nobody relies on a loop, or on a thread that is not
  // asleep.
  [[nodiscard]] bool wake() const;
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

  static bool is_same_opening(Cxq one, Cxq other) { return (one ^ other) >> 32 == 0; }

  // Fails if cxq is no longer `seen`.
  bool push(Cxq seen, ObjectWaiter& waiter);

  // In a forked child, empties queues that are the parent's. Takes the queue lock if it has to.
  void forget_parent();

  // The lock's hash, or 0, below a count of the locks that the monitor has served.
  using Identity = uint64_t;
  [[nodiscard]] Identity load_identity() const { return shared(identity_).load(); }
  static uint32_t hash_in(Identity identity) { return static_cast<uint32_t>(identity); }

  // Does nothing if there is a hash already, or the identity is no longer `seen`.
  void offer_hash(Identity seen, uint32_t hash);

  // For a lock that has no owner: whether nobody is in any queue. A waiter that has left still
  // counts until the exit that it asks for.
  [[nodiscard]] bool looks_unwanted() const;

  QueueLock queue_lock;

  // The rest need the queue lock.

  // Succeeds only if nobody is in any queue.
  bool close();
  void undo_close();
  bool has_entrants();

  // For every exit that visits the monitor, so that looks_unwanted() needs no lock.
  void note_whether_wanted();

  // For an exit by this thread. Nobody, if a successor is awake already, unless it is to be granted
  // the lock.
  Successor choose_successor(QMode qmode, Handle exiting_thread, bool grant);

  // For an exit that has released the lock, and whose last choice did not do.
  Successor choose_another(QMode qmode);

  // For a successor that was not asleep.
  void stop_relying_on(const ObjectWaiter* waiter);

  // For a mutex. Its waiter stays `queued` until it says itself that it has woken.
  void enqueue(ObjectWaiter& waiter);
  WakeAdvice advise_wake(QMode qmode);

  // Whether a mutex's waiters are getting their turns, each calling up the next by its release.
  [[nodiscard]] bool calls_up_waiters() const;

  void remove_entrant(ObjectWaiter& waiter);

  // Makes a posted request that found the lock taken the first of EntryList.
  void requeue(ObjectWaiter& waiter);
  [[nodiscard]] uint32_t requeues() const { return requeues_; }

  // Frees abandoned waiters, if there are any.
  void sweep();

  // The one call that needs no lock, for a waiter that is still queued. Fails if it was granted.
  bool abandon(ObjectWaiter& waiter);

  // Moves a waiter from the WaitSet to the entry queues, unless it is leaving.
  bool notify(ObjectWaiter& waiter, bool one_of_all);

  // Calls visit(queue, waiter) in the order of the queues, and of each from its head. A posted
  // request counts as first in EntryList, where it returns if it loses the lock.
  enum class Queue : uint8_t { cxq, entry_list, wait_set };
  template <class Visit>
  void for_each_waiter(Visit visit) const;

  WaiterList wait_set;
  bool may_have_waiters;  // Only owners set it, so they may read it without the queue lock.
  Nanos reserved_at;      // This and the next are hints, and so relaxed.
  bool reserved_for_request;
  NodeTurn turn;
  const uint64_t* word;   // Whose monitor it is.
  Handle next_in_bucket;  // Of a mutex's: see monitor_table.hpp.
  uint32_t recursions;    // See monitor/depth.hpp.
  uint64_t header;        // The displaced word, once `replaced` is 0. For the lock's owner.

  // The thin word that inflation replaced, for as long as its lock record still holds the depth
  // and perhaps the displaced word; afterwards 0.
  uint64_t replaced;

  // For the lock's owner: see monitor/awaiters.hpp.
  struct Awaiters {
    Awaiter* first;
    Awaiter* untested;  // This one and those after it, since the last change.
    Nanos woken_at;     // Of one that is relied on to go on with the search, or 0.
  } awaiters;

 private:
  static constexpr Handle kClosed = UINT32_MAX;

  static Cxq with_head(Cxq cxq, Handle head) { return (cxq & ~Cxq{UINT32_MAX}) | head; }

  void reopen();
  void gather();
  bool is_unwanted();
  template <class First>
  ObjectWaiter* next_in_order(QMode qmode, First next_of);
  ObjectWaiter* next_to_wake(QMode qmode);
  Successor choose_next(QMode qmode, bool grant);
  [[nodiscard]] bool successor_is_awake(Nanos now) const;
  [[nodiscard]] bool hand_off_is_due(const ObjectWaiter& waiter, Nanos now) const;

  uint32_t fork_generation_;
  bool has_abandoned_;
  bool is_wanted_;  // As the last exit that visited found the queues.
  uint8_t tickets_;
  uint32_t requeues_;
  Cxq cxq_;
  Identity identity_;
  WaiterList cxq_tail_;  // The older part of cxq, newest first, once it has been linked both ways.
  WaiterList entry_list_;
  WaiterList posted_;
  ObjectWaiter* successor_;  // If stale, an exit wakes one thread more than it had to.
  Nanos successor_woken_at_;
  Nanos handed_off_at_;
};

template <class Visit>
void ObjectMonitor::for_each_waiter(Visit visit) const {
  if (shared(fork_generation_).load() != fork_generation()) {
    return;
  }
  for (const ObjectWaiter* arrival = g_waiters.items().find(static_cast<Handle>(load_cxq()));
       arrival != nullptr; arrival = arrival->next) {
    visit(Queue::cxq, *arrival);
  }
  const auto visit_all = [&](Queue queue, const WaiterList& list) {
    for (const ObjectWaiter* next = list.front(); next != nullptr; next = list.after(*next)) {
      visit(queue, *next);
    }
  };
  visit_all(Queue::cxq, cxq_tail_);
  visit_all(Queue::entry_list, posted_);
  visit_all(Queue::entry_list, entry_list_);
  visit_all(Queue::wait_set, wait_set);
}

using MonitorPool = Pool<ObjectMonitor, Handle{1} << 24>;
extern MonitorPool g_monitors;

}  // namespace mw
