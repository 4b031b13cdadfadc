#include "tests/explorer/ring.hpp"

#include <linux/time_types.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "tests/explorer/kernel.hpp"
#include "tests/explorer/memory.hpp"
#include "tests/explorer/trace.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {
namespace {

constexpr uint8_t kOpFutexWait = 51;

std::vector<Ring*> g_rings;

// Whether each has been written since it was last read. No number is used twice.
std::map<int, bool> g_eventfds;
int g_last_descriptor = STDERR_FILENO;

bool& is_readable(int descriptor) {
  const auto found = g_eventfds.find(descriptor);
  if (found == g_eventfds.end()) {
    world::fail("a descriptor is used that is not an open eventfd");
  }
  return found->second;
}

Nanos deadline_of(const io_uring_sqe& time_out) {
  const auto& time = *reinterpret_cast<const __kernel_timespec*>(time_out.addr);
  const Nanos length = time.tv_sec * 1000 * kMillisecond + time.tv_nsec;
  const bool is_real = (time_out.timeout_flags & IORING_TIMEOUT_REALTIME) != 0;
  const Nanos from = (time_out.timeout_flags & IORING_TIMEOUT_ABS) == 0
                         ? 0
                         : read_clock(is_real ? CLOCK_REALTIME : CLOCK_MONOTONIC);
  return now() + length - std::min(length, from);
}

}  // namespace

Ring::Ring() { g_rings.push_back(this); }

Ring::~Ring() { std::erase(g_rings, this); }

void Ring::complete(const Wait& wait, int result) {
  completions_.push_back({wait.sqe.user_data, result});
  if (wait.until != kNever) {
    completions_.push_back({wait.time_out_data, result == -ECANCELED ? -ETIME : -ECANCELED});
  }
  wake(this, 1);
}

template <class Ends>
long Ring::complete_waits(int result, Ends ends) {
  return static_cast<long>(std::erase_if(
      waits_, [&](const Wait& wait) { return ends(wait) && (complete(wait, result), true); }));
}

void Ring::start(const Wait& wait) {
  const io_uring_sqe& sqe = wait.sqe;
  const void* site = __builtin_return_address(0);
  switch_point(site);
  record("submit", site, reinterpret_cast<void*>(sqe.addr), sqe.opcode);
  if (sqe.opcode == IORING_OP_NOP) {
    complete(wait, 0);
  } else if (sqe.opcode != kOpFutexWait && sqe.opcode != IORING_OP_READ) {
    world::fail("io_uring operation " + std::to_string(sqe.opcode) + " is not simulated");
  } else if (sqe.opcode == IORING_OP_READ && std::exchange(is_readable(sqe.fd), false)) {
    complete(wait, sizeof(uint64_t));
  } else if (sqe.opcode == kOpFutexWait &&
             load_latest(reinterpret_cast<uint32_t*>(sqe.addr), site) != sqe.off) {
    complete(wait, -EAGAIN);
  } else {
    waits_.push_back(wait);
  }
}

std::vector<Ring::Completion> Ring::submit(bool waits) {
  for (; !submissions_.empty(); submissions_.pop_front()) {
    Wait wait{submissions_.front()};
    if ((wait.sqe.flags & IOSQE_IO_LINK) != 0) {
      submissions_.pop_front();
      wait.time_out_data = submissions_.front().user_data;
      wait.until = deadline_of(submissions_.front());
    }
    start(wait);
  }
  for (;;) {
    complete_waits(-ECANCELED, [](const Wait& wait) { return wait.until <= now(); });
    if (!waits || !completions_.empty()) {
      return std::exchange(completions_, {});
    }
    const auto first = std::ranges::min_element(waits_, {}, &Wait::until);
    sleep({.channel = this, .until = first != waits_.end() ? first->until : kNever});
  }
}

long Ring::wake_futex_waits(const uint32_t* word) {
  long woken = 0;
  for (Ring* ring : g_rings) {
    woken += ring->complete_waits(0, [=](const Wait& wait) {
      return wait.sqe.opcode == kOpFutexWait && wait.sqe.addr == reinterpret_cast<uintptr_t>(word);
    });
  }
  return woken;
}

long Ring::open_eventfd() {
  g_eventfds[++g_last_descriptor] = false;
  return g_last_descriptor;
}

long Ring::write_eventfd(int descriptor) {
  bool& readable = is_readable(descriptor);
  readable = true;
  for (Ring* ring : g_rings) {
    ring->complete_waits(sizeof(uint64_t), [&](const Wait& wait) {
      return wait.sqe.opcode == IORING_OP_READ && wait.sqe.fd == descriptor &&
             std::exchange(readable, false);
    });
  }
  return sizeof(uint64_t);
}

long Ring::close_eventfd(int descriptor) { return g_eventfds.erase(descriptor) != 0 ? 0 : -EBADF; }

}  // namespace mw::sim
