// One blocked call, as it stands in a queue.
#pragma once

#include "futex/parker.hpp"
#include "futex/pool.hpp"

namespace mw {

// Where two threads can move a waiter on, a CAS decides which of them does.
enum class WaiterState : uint8_t {
  unused,

  // In a monitor's cxq or EntryList. The waiter unlinks itself once it has the lock.
  queued,     // Needs waking.
  woken,      // Will try for the lock, and ask to be woken again if it fails.
  granted,    // The monitor was handed to it, or the mutex is reserved for it.
  abandoned,  // Its call is over; whoever finds it there frees it.
  roused,     // An event loop's request, set aside until its loop looks at it.

  in_wait_set,   // A monitor's. A notify makes it `queued`.
  on_condition,  // In a condition variable's WaitSet.
  chosen,        // Unlinked by a signaller that is not done with the condition variable yet.
  signalled,
  leaving,  // Still in either WaitSet, but past being notified. It unlinks itself.
};

struct alignas(kCacheLine) ObjectWaiter : Pooled {
  uint8_t priority;  // Real-time priority, or 0.
  bool overtaken;    // It was woken, and found the lock taken again.
  WaiterState state;
  uint8_t ticket;  // A mutex's waiter: its number in the order of arrival.
  Handle thread;
  Handle request;  // An event loop's request, for which no thread parks; or 0.
  Parker parker;
  uint32_t fork_generation;
  ObjectWaiter* next;
  ObjectWaiter* previous;
  const void* object;  // What it waits on.
  Nanos queued_at;

  [[nodiscard]] WaiterState load_state() const { return shared(state).load(); }
  [[nodiscard]] bool is_real_time() const { return shared(priority).load(kRelaxed) > 0; }
  bool change(WaiterState from, WaiterState to) { return cas(state, from, to); }

  // Tells it from most others that sleep on the same word.
  [[nodiscard]] uint32_t futex_bit() const { return 1U << ticket % 32; }

  // Before the caller sleeps: records its priority, as the kernel would at this point.
  void note_priority();
};

static_assert(sizeof(ObjectWaiter) == kCacheLine);

using WaiterPool = Pool<ObjectWaiter, Handle{1} << 22>;
extern WaiterPool g_waiters;

// False until a real-time thread has parked. Until then no queue is searched by priority.
bool priorities_matter();

// A circular list, guarded by its owner's queue lock.
class WaiterList {
 public:
  WaiterList() = default;
  explicit WaiterList(ObjectWaiter* head) : head_(head) {}

  [[nodiscard]] bool empty() const { return head_ == nullptr; }
  [[nodiscard]] ObjectWaiter* front() const { return head_; }
  [[nodiscard]] ObjectWaiter* after(const ObjectWaiter& waiter) const {
    return waiter.next != head_ ? waiter.next : nullptr;
  }

  void push_back(ObjectWaiter& waiter) {
    waiter.next = waiter.previous = &waiter;
    WaiterList single(&waiter);
    append(single);
  }

  void push_front(ObjectWaiter& waiter) {
    push_back(waiter);
    head_ = &waiter;
  }

  // These empty the other list.
  void append(WaiterList& other);
  void prepend(WaiterList& other);
  void append_reversed(WaiterList& other);

  // The waiter may also be in another list, unless it is at the front of that one.
  void remove(ObjectWaiter& waiter);

  // The first waiter in this state among those of the highest priority, or null.
  [[nodiscard]] ObjectWaiter* most_urgent(WaiterState state) const;

 private:
  ObjectWaiter* head_ = nullptr;
};

}  // namespace mw
