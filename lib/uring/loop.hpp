// The requests of one event loop: entries and waits that must not block its thread.
//
// In the monitor, a request is an ObjectWaiter like a thread's, marked with the request's handle.
// It stands in the same WaitSet, cxq and EntryList. The difference is at an exit, which never
// relies on a request, as the loop may be busy for any length of time. When its turn comes, the
// exit *posts* it, and goes on to the next waiter. Under the monitor's queue lock, that
//   1. moves the waiter to the monitor's list of posted ones, which no exit searches, but which
//      keeps the monitor from deflating;
//   2. puts the request in its loop's inbox, and gives the loop's RingParker a permit.
// So a request is never the successor and is never granted the lock. The loop's thread takes the
// lock inside next(), just before it reports the completion, or else puts the waiter back at the
// front of EntryList and asks for attention, exactly as a thread does that was woken in vain.
//
// A thread that enters again as soon as it has left would always beat a request. So an exit that
// posts a starved one leaves the lock *reserved*, and contenders hold back for a moment.
//
// The loop's requests to enter one monitor form a *line*, first come first served. Only the first
// of a line, its leader, is in the monitor's queues or tries for the lock, so an exit posts one
// request of each loop however many there are. A leader that enters queues the next behind itself,
// and one that gives up leaves the next its place. A wait has a waiter of its own, and joins the
// line when the loop finds it in the inbox; unless it leads, it then drops that waiter.
//
// No wake-up is lost, because at all times outside these calls a request is one of:
//   - in the WaitSet, from which only a notify or the loop moves it, under the queue lock;
//   - `queued`, with attention asked for or a successor awake, so that an exit will come to it;
//   - in the inbox, or due for a retry, and next() does not let the loop sleep through either;
//   - in a line behind a leader.
//
// Other threads touch a request only to post it, under the queue lock of a monitor in which its
// waiter stands, so one that has left the monitor can be freed. The system call that wakes the loop
// comes later, once the lock is released, and holds a reference to the loop: the last reference
// closes the eventfd. To post takes no lock: the request is pushed on a stack, from which the
// loop's thread moves it to the inbox.
#pragma once

#define MW_INTERNAL_WITHOUT_LIBURING
#include <markword/uring.h>

#include "futex/ring_parker.hpp"
#include "lib/uring/request.hpp"

namespace mw {

// Calls that return int give what the mw_uring call of that name does.
class alignas(kCacheLine) Loop : public Pooled {
 public:
  static int create(Loop*& loop, Ring ring, bool use_eventfd);
  int destroy();

  // A loop belongs to the thread whose requests are pending, and to anyone while there are none.
  [[nodiscard]] bool is_callers() const;
  [[nodiscard]] bool has_line(Lock lock) const { return lines_.first_with(lock.name()) != nullptr; }

  int enter(Lock lock, Deadline deadline, uint64_t user_data);
  int wait(Lock lock, Deadline deadline, uint64_t user_data);
  int cancel(uint64_t user_data);
  int withdraw(uint64_t user_data);
  bool claim(const io_uring_cqe& cqe) { return parker_.claim(cqe); }
  int next(mw_uring_completion_t& completion);

  // For any thread. If post() returns true, its caller owes one wake().
  [[nodiscard]] bool post(Request& request);
  void wake();

 private:
  Request* add(Lock lock, Deadline deadline, uint64_t user_data);
  void remove(Request& request);
  void drop_reference();

  void post_to_self(Request& request);
  void collect_arrivals();
  Request* take_posted();
  bool end_early(Request& request, int result);
  void withdraw(Request& request);
  void expire(size_t clock);

  [[nodiscard]] bool leads(const Request& request) const;
  bool advance(Request& request);
  bool enter_or_queue(Request& request);
  void retry_soon(Request& request);
  void take_ownership(Request& request);
  void give_up(Request& request);
  int prepare_to_sleep();

  ThreadRecord* thread_;
  uint32_t fork_generation_;
  uint32_t steps_;        // Since next() last returned EAGAIN.
  RequestIndex pending_;  // By user data.
  RequestIndex inbox_;
  RequestIndex lines_;  // By lock.
  std::array<RequestIndex, RingParker::kClocks.size()> timers_;

  alignas(kCacheLine) uint32_t references_;
  Request* arrivals_;  // Newest first.
  RingParker parker_;
};

}  // namespace mw
