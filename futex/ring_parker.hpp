// An event loop's place to sleep. The loop's thread sleeps in its own io_uring, so to park is to
// put operations on that ring which complete when there is a permit, or when a deadline passes.
#pragma once

#include <linux/time_types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <limits>

#include "arch/port.hpp"

struct io_uring;
struct io_uring_cqe;
struct io_uring_sqe;

namespace mw {

// The program's ring, and the calls to liburing that <markword/uring.h> compiles into the program.
struct Ring {
  io_uring* ring;
  io_uring_sqe* (*get_sqe)(io_uring*, unsigned room);  // Null without room for so many in a row.
  bool (*finds_drain)(const io_uring*, unsigned* searched_to);
  int (*open_relay)(io_uring* relay, size_t size, const io_uring*);
  int (*submit_relay)(io_uring* relay, const io_uring*, uint64_t user_data);
  void (*close_relay)(io_uring* relay);
};

// It has one wait in flight for each clock that has a deadline, or else just one. An SQE with
// IOSQE_IO_DRAIN waits for those, and holds back every later SQE, so it must take no SQE to end
// them. Therefore each time-out is linked to a wait and ends with it, and the parker ends a wait by
// waking itself.
//
// Even so a wait would hold up a drain, and a drain the next wait. So once the parker has seen one,
// it puts its waits on a small ring of its own, the *relay*. Each is followed there by a message,
// which makes a CQE on the program's ring with no SQE that could be held back.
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
  // if the ring has no room, or, once, the error with which an operation or the relay was refused.
  int park(const Deadlines& deadlines);

  // Makes whatever it has in flight complete.
  void end_waits();

  // Searches the SQEs that the program has added since the last call.
  void look_for_drain();

  void close_relay();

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
  };

  enum class Relay : uint8_t { unneeded, needed, open, refused };

  void prepare_wait(io_uring_sqe& sqe);
  bool begin_on_ring(Wait& wait, const io_uring_sqe& sqe, const io_uring_sqe* timeout);
  bool begin_on_relay(Wait& wait, const io_uring_sqe& sqe, const io_uring_sqe* timeout);
  bool begin_wait(size_t clock, Nanos deadline);
  io_uring* relay() { return reinterpret_cast<io_uring*>(relay_memory_.data()); }
  int open_relay();
  [[nodiscard]] bool is_in_flight() const;
  void note_result(int result);

  Ring ring_;
  uint32_t word_;
  int eventfd_;     // -1 if the wait is a futex wait on word_.
  uint64_t count_;  // Where the kernel puts what it reads from the eventfd.
  bool is_intact_;  // All that the last park() wanted is still in flight.
  int refusal_;
  std::array<Wait, kClocks.size()> waits_;
  unsigned searched_to_;
  Relay relay_state_;
  std::array<uint64_t, 32> relay_memory_;  // For liburing, which needs 216 bytes.
};

}  // namespace mw
