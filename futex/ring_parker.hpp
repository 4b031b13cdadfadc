// An event loop's place to sleep. The loop's thread sleeps in its own io_uring, so to park is to
// put operations on that ring which complete when there is a permit, or when a deadline passes.
#pragma once

#include <linux/time_types.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <limits>

#include "arch/port.hpp"

struct io_uring;
struct io_uring_cqe;
struct io_uring_sqe;

namespace mw {

// The program's ring, and its way to get an SQE: null unless there is room for `room` in a row.
struct Ring {
  io_uring* ring;
  io_uring_sqe* (*get_sqe)(io_uring*, unsigned room);
};

// It has one wait in flight for each clock that has a deadline, or else just one. An SQE with
// IOSQE_IO_DRAIN waits for those, and holds back every later SQE, so it must take no SQE to end
// them. Therefore each time-out is linked to a wait and ends with it, and the parker ends a wait by
// waking itself.
//
// A completion is only a reason to look again. The kernel may refer to a parker after close(),
// until the ring is gone, so a parker must live in memory that is never anything else.
//
// The user_data of each operation is the address of a field here, which no SQE of the program's
// has reason to bear.
class RingParker {
 public:
  static constexpr std::array<clockid_t, 2> kClocks{CLOCK_MONOTONIC, CLOCK_REALTIME};
  static constexpr Nanos kNever = std::numeric_limits<Nanos>::max();
  using Deadlines = std::array<Nanos, kClocks.size()>;

  // Returns 0, or why there is no eventfd.
  int open(Ring ring, bool use_eventfd);

  // Only once no wake() can follow, since the eventfd's number is free for reuse afterwards.
  void close();

  // Any thread may call these two. If the first returns true, its caller owes the second.
  [[nodiscard]] bool give_permit() { return shared(word_).exchange(kPermit) == kListening; }
  void wake();

  // The rest are for the loop's thread. As with Parker, it takes the permit, then looks for work,
  // then parks; a waker makes the work first.
  void take_permit() { cas(word_, kPermit, kAwake); }

  // Makes sure of a completion once there is a permit, or a deadline has passed. Returns 0, EBUSY
  // if the ring has no room, or, once, the error with which the kernel has refused an operation.
  int park(const Deadlines& deadlines);

  // Makes whatever it has in flight complete.
  void end_waits();

  // Whether the deadline on kClocks[clock] may have passed since the last call.
  bool take_alarm(size_t clock);

  // False if the completion is not of an operation of this parker.
  bool claim(const io_uring_cqe& cqe);

 private:
  static constexpr uint32_t kAwake = 0;
  static constexpr uint32_t kPermit = 1;
  static constexpr uint32_t kListening = 2;  // A wait is in flight, and nobody owes it a wake().

  struct Wait {
    __kernel_timespec time;  // The kernel reads it when the time-out is submitted.
    Nanos deadline;
    bool in_flight;
    bool is_timed;  // Its time-out is in flight, which may complete just before it or just after.
    bool rang;
  };

  io_uring_sqe* new_sqe(const void* tag, unsigned room = 1);
  void prepare_wait(io_uring_sqe& sqe);
  bool begin_wait(size_t clock, Nanos deadline);
  [[nodiscard]] bool is_in_flight() const;
  void note_result(int result);

  Ring ring_;
  uint32_t word_;
  int eventfd_;     // -1 if the wait is a futex wait on word_.
  uint64_t count_;  // Where the kernel puts what it reads from the eventfd.
  bool is_intact_;  // All that the last park() wanted is still in flight.
  int refusal_;
  std::array<Wait, kClocks.size()> waits_;
};

}  // namespace mw
