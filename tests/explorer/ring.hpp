// As much of io_uring as a loop's parker uses: futex waits, reads of an eventfd, and time-outs that
// are linked to them. As with the other calls, a completion orders no memory.
#pragma once

#include <linux/io_uring.h>

#include <deque>
#include <vector>

#include "tests/explorer/scheduler.hpp"

namespace mw::sim {

class Ring {
 public:
  Ring();
  ~Ring();
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  io_uring_sqe* get_sqe() { return &submissions_.emplace_back(); }

  struct Completion {
    uint64_t user_data;
    int result;
  };

  // Returns all the completions that there are. If `waits`, that is at least one.
  std::vector<Completion> submit(bool waits);

  // For the kernel. These return what the system calls do.
  static long wake_futex_waits(const uint32_t* word);
  static long open_eventfd();
  static long write_eventfd(int descriptor);
  static long close_eventfd(int descriptor);

 private:
  struct Wait {
    io_uring_sqe sqe;
    uint64_t time_out_data = 0;
    Nanos until = kNever;
  };

  void start(const Wait& wait);
  void complete(const Wait& wait, int result);
  template <class Ends>
  long complete_waits(int result, Ends ends);

  std::deque<io_uring_sqe> submissions_;
  std::vector<Wait> waits_;
  std::vector<Completion> completions_;
};

}  // namespace mw::sim
