// One entry or wait that an event loop has pending, and its dealings with the monitor. loop.hpp
// describes the protocol. Only the loop's thread calls these.
#pragma once

#include <optional>

#include "lib/monitor/entrant.hpp"
#include "lib/uring/request_index.hpp"

namespace mw {

class Loop;

struct Request {
  Request(Handle handle, Loop& loop, ThreadRecord& self, Lock lock)
      : handle(handle), loop(loop), self(self), lock(lock) {
    entrant.emplace(self, lock, handle);
  }

  // Releases the lock, which the thread holds, and joins the WaitSet. False if there is no memory.
  bool begin_wait();

  // Moves on from the WaitSet as a notify would have it. False if a notify came first.
  bool end_wait();

  // Takes the lock if it is free, or becomes so within a very short spin.
  bool try_enter();
  Entrant::Step enter_or_queue();

  // Gives its place in the monitor's queues to a request that has none. False if it has none
  // itself.
  bool pass_place_to(Request& heir);

  // Leaves the monitor's queues without having entered.
  void leave_queue();

  // For a wait that has the lock again: restores the depth.
  void finish_wait();

  const Handle handle;
  Loop& loop;
  ThreadRecord& self;
  const Lock lock;
  std::optional<Entrant> entrant;  // Never empty; made anew to take over a waiter.

  bool is_wait = false;
  int result = 0;  // ETIMEDOUT or ECANCELED, once one of those is what it will complete with.
  uint32_t depth = 0;
  size_t clock = 0;  // An index into RingParker::kClocks.

  // While it is among the loop's arrivals.
  bool has_arrived = false;
  Request* next_arrival = nullptr;

  // Its entries in the loop's indexes.
  RequestIndex::Entry by_user_data{this};
  RequestIndex::Entry in_line{this};
  RequestIndex::Entry in_inbox{this};
  RequestIndex::Entry deadline{this};
  RequestIndex::Entry retry{this};
};

// Requests are pooled so that an ObjectWaiter can name one by a handle.
struct RequestSlot : Pooled {
  std::optional<Request> request;
};

using RequestPool = Pool<RequestSlot, Handle{1} << 22>;
extern RequestPool g_requests;

}  // namespace mw
