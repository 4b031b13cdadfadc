// A ring and its mw_uring_t, driven one step at a time by a test.
#pragma once

#include <markword/uring.h>

#include <optional>
#include <system_error>
#include <vector>

#include "tests/support/await.hpp"

namespace mw::test {

class Ring {
 public:
  explicit Ring(unsigned entries = 8, unsigned flags = 0) {
    if (const int error = -io_uring_queue_init(entries, &ring_, flags); error != 0) {
      throw std::system_error(error, std::generic_category(), "io_uring_queue_init");
    }
  }
  ~Ring() { io_uring_queue_exit(&ring_); }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  io_uring* get() { return &ring_; }

  // Submits, and sleeps until there is a CQE. A lost wake-up ends the process here.
  void sleep() {
    __kernel_timespec patience{kPatience.count(), 0};
    io_uring_cqe* cqe = nullptr;
    io_uring_submit(&ring_);
    int result = 0;
    while ((result = io_uring_wait_cqe_timeout(&ring_, &cqe, &patience)) == -EINTR) {
    }
    if (result != 0) {
      std::fprintf(stderr, "gave up waiting for a CQE: error %d\n", -result);
      std::abort();
    }
  }

  template <class Handle>
  void reap(Handle handle) {
    for (io_uring_cqe* cqe = nullptr; io_uring_peek_cqe(&ring_, &cqe) == 0;) {
      handle(*cqe);
      io_uring_cqe_seen(&ring_, cqe);
    }
  }

 private:
  io_uring ring_{};
};

// A completion's user data and result.
using Done = std::pair<uint64_t, int>;

class EventLoop {
 public:
  explicit EventLoop(unsigned way, unsigned ring_flags = 0, unsigned entries = 8)
      : ring(entries, ring_flags) {
    if (const int error = mw_uring_create(&loop_, ring.get(), way); error != 0) {
      throw std::system_error(error, std::generic_category(), "mw_uring_create");
    }
  }
  ~EventLoop() { mw_uring_destroy(loop_); }
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  operator mw_uring_t*() const { return loop_; }

  // One turn that does not sleep. With nothing to complete, it leaves the ring listening.
  std::optional<Done> poll() {
    ring.reap([this](const io_uring_cqe& cqe) {
      if (!mw_uring_claim(loop_, &cqe)) {
        other_io.push_back(cqe.user_data);
      }
    });
    mw_uring_completion_t done{};
    const int error = mw_uring_next(loop_, &done);
    if (error == 0) {
      return Done(done.user_data, done.result);
    }
    if (error != EAGAIN) {
      throw std::system_error(error, std::generic_category(), "mw_uring_next");
    }
    io_uring_submit(ring.get());
    return std::nullopt;
  }

  Done next() {
    for (;; ring.sleep()) {
      if (const std::optional<Done> done = poll()) {
        return *done;
      }
    }
  }

  Ring ring;
  std::vector<uint64_t> other_io;

 private:
  mw_uring_t* loop_ = nullptr;
};

}  // namespace mw::test
