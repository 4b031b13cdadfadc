// One blocked call, as it stands in a queue.
#pragma once

#include "futex/check_move.hpp"
#include "futex/parker.hpp"
#include "futex/pool.hpp"
#include "futex/priority.hpp"

namespace mw {

// Where two threads can move a waiter on, a CAS decides which of them does.
enum class WaiterState : uint8_t {
  unused,

  // In a monitor's cxq or EntryList. The waiter unlinks itself once it has the lock.
  queued,     // Needs waking.
  woken,      // Will try for the lock, and ask to be woken again if it fails.
  granted,    // The monitor was handed to it, or the mutex is reserved for it.
  abandoned,  // Its call is over; whoever finds it there frees it.
  posted,     // An event loop's request, set aside until its loop looks at it.

  in_wait_set,   // A monitor's. A notify makes it `queued`.
  on_condition,  // In a condition variable's WaitSet.
  chosen,        // Unlinked by a signaller that is not done with the condition variable yet.
  signalled,
  leaving,  // Still in either WaitSet, but past being notified. It unlinks itself.

  awaiting,  // In a monitor's WaitSet, for a predicate. It stays there until it has the lock.
};

constexpr bool is_legal_move(WaiterState from, WaiterState to) {
  using enum WaiterState;
  const auto is = [to](auto... states) { return ((to == states) || ...); };
  switch (from) {
    case unused:
      return is(queued, in_wait_set, on_condition, awaiting);
    case queued:
      return is(woken, granted, posted, abandoned, unused);
    case woken:
      return is(queued, granted, abandoned, unused);
    case granted:
      return is(woken, unused);
    case posted:
      return is(queued, unused);
    case in_wait_set:
      return is(queued, leaving);
    case on_condition:
      return is(chosen, leaving);
    case chosen:
      return is(signalled);
    case awaiting:
      return is(signalled, leaving);
    default:
      return is(unused);
  }
}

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
  const void* object;  // What it waits on. The push publishes it, and others only report it.
  Nanos queued_at;

  [[nodiscard]] WaiterState load_state() const { return shared(state).load(); }
  [[nodiscard]] bool is_real_time() const { return load_hint(priority) > 0; }
  bool change(WaiterState from, WaiterState to) {
    check_move(from, to);
    return cas(state, from, to);
  }

  // For a move that no other thread can race with.
  void become(WaiterState to, std::memory_order order = std::memory_order_seq_cst) {
    if constexpr (kChecksMoves) {
      check_move(shared(state).load(kRelaxed), to);
    }
    shared(state).store(to, order);
  }

  // Tells it from most others that sleep on the same word.
  [[nodiscard]] uint32_t futex_bit() const { return 1U << ticket % 32; }

  // Before the caller sleeps: records its priority, as the kernel would at this point.
  void note_priority() { store_hint(priority, read_priority(load_hint(object))); }
};

static_assert(sizeof(ObjectWaiter) == kCacheLine);

using WaiterPool = Pool<ObjectWaiter, Handle{1} << 22>;
extern WaiterPool g_waiters;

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
