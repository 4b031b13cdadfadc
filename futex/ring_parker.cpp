#include "futex/ring_parker.hpp"

#include <linux/io_uring.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "futex/futex.hpp"

namespace mw {
namespace {

// From Linux 6.7, whose headers may be newer than those at hand.
constexpr uint8_t kOpFutexWait = 51;
constexpr int kFutex2SizeU32 = 0x02;
constexpr int kFutex2Private = 0x80;

constexpr Nanos kSecond = 1000 * kMillisecond;

uint64_t address_of(const void* field) { return reinterpret_cast<uintptr_t>(field); }

}  // namespace

int RingParker::open(Ring ring, bool use_eventfd) {
  const long fd = use_eventfd ? system_call(SYS_eventfd2, 0, EFD_CLOEXEC) : -1;
  if (use_eventfd && fd < 0) {
    return static_cast<int>(-fd);
  }
  ring_ = ring;
  word_ = kAwake;
  eventfd_ = static_cast<int>(fd);
  is_intact_ = false;
  refusal_ = 0;
  waits_ = {};
  return 0;
}

void RingParker::close() {
  if (eventfd_ >= 0) {
    system_call(SYS_close, eventfd_);
  }
}

// Everyone, because a ring that is being torn down may still have a wait on this word.
void RingParker::wake() {
  if (eventfd_ < 0) {
    futex::wake(&word_, futex::kEveryone);
  } else {
    const uint64_t one = 1;
    system_call(SYS_write, eventfd_, &one, sizeof one);
  }
}

// A no-op until more is filled in.
io_uring_sqe* RingParker::new_sqe(const void* tag, unsigned room) {
  io_uring_sqe* sqe = ring_.get_sqe(ring_.ring, room);
  if (sqe != nullptr) {
    *sqe = {};
    sqe->user_data = address_of(tag);
  }
  return sqe;
}

// A wake() can come before the SQE is submitted. The futex wait then finds the word changed, and
// the read finds the count above zero.
void RingParker::prepare_wait(io_uring_sqe& sqe) {
  if (eventfd_ < 0) {
    sqe.opcode = kOpFutexWait;
    sqe.fd = kFutex2SizeU32 | kFutex2Private;
    sqe.addr = address_of(&word_);
    sqe.off = kListening;
    sqe.addr3 = futex::kAnySleeper;
  } else {
    sqe.opcode = IORING_OP_READ;
    sqe.fd = eventfd_;
    sqe.addr = address_of(&count_);
    sqe.len = sizeof count_;
  }
}

// Older kernels take an absolute time on the monotonic clock to be the host's, whatever the time
// namespace, so that time-out is relative. The real-time clock is the same in every namespace.
bool RingParker::begin_wait(size_t clock, Nanos deadline) {
  Wait& wait = waits_[clock];
  io_uring_sqe timeout{};
  bool sleeps = shared(word_).load() == kListening;
  if (deadline != kNever) {
    const Nanos left = deadline - std::min(deadline, read_clock(kClocks[clock]));
    const bool is_real = kClocks[clock] == CLOCK_REALTIME;
    const Nanos time = is_real ? deadline : left;
    wait.time = {static_cast<int64_t>(time / kSecond), static_cast<int64_t>(time % kSecond)};
    wait.rang |= left == 0;
    sleeps &= left != 0;
    timeout.opcode = IORING_OP_LINK_TIMEOUT;
    timeout.timeout_flags = is_real ? IORING_TIMEOUT_ABS | IORING_TIMEOUT_REALTIME : 0;
    timeout.addr = address_of(&wait.time);
    timeout.len = 1;
    timeout.user_data = address_of(&wait.rang);
  }
  const bool is_timed = sleeps && deadline != kNever;
  io_uring_sqe* sqe = new_sqe(&wait, is_timed ? 2 : 1);
  if (is_timed && sqe != nullptr) {
    sqe->flags = IOSQE_IO_LINK;
    *new_sqe(nullptr) = timeout;
  } else if (io_uring_sqe* alone = is_timed ? new_sqe(nullptr) : nullptr) {
    // A ring of one entry has no room for a link. This kind ends with the next completion instead.
    timeout.opcode = IORING_OP_TIMEOUT;
    timeout.off = 1;
    *alone = timeout;
    sqe = new_sqe(&wait);
  }
  if (sqe == nullptr) {
    return false;
  }
  if (sleeps) {
    prepare_wait(*sqe);
  }
  wait.deadline = deadline;
  wait.in_flight = true;
  wait.is_timed = is_timed;
  return true;
}

bool RingParker::is_in_flight() const { return std::ranges::any_of(waits_, &Wait::in_flight); }

// One write ends only one read of the eventfd. Its completion brings the loop back for the other.
void RingParker::end_waits() {
  if (is_in_flight()) {
    is_intact_ = false;
    cas(word_, kListening, kAwake);
    wake();
  }
}

// While the waits are intact the word is kListening, or the thread that changed it has called
// wake(), or is about to. Either way there is nothing to add.
int RingParker::park(const Deadlines& deadlines) {
  if (refusal_ != 0) {
    return std::exchange(refusal_, 0);
  }
  if (is_in_flight() || std::ranges::any_of(waits_, &Wait::is_timed)) {
    const auto ends_in_time = [](const Wait& wait, Nanos deadline) {
      return deadline >= (wait.in_flight ? wait.deadline : kNever);
    };
    if (!is_intact_ || !std::ranges::equal(waits_, deadlines, ends_in_time)) {
      end_waits();
    }
    return 0;
  }
  cas(word_, kAwake, kListening);
  is_intact_ = true;
  for (size_t clock = 0; clock < waits_.size() && is_intact_; ++clock) {
    const bool is_last_chance = clock == waits_.size() - 1 && !is_in_flight();
    if (deadlines[clock] != kNever || is_last_chance) {
      is_intact_ = begin_wait(clock, deadlines[clock]);
    }
  }
  return is_intact_ ? 0 : EBUSY;
}

bool RingParker::take_alarm(size_t clock) { return std::exchange(waits_[clock].rang, false); }

// The program may cancel everything on its ring, ours included. The next park puts it back. The
// last two are from a time-out that came just as its wait ended.
void RingParker::note_result(int result) {
  constexpr std::array kHarmless{EAGAIN, ETIME, EINTR, ECANCELED, EALREADY, ENOENT};
  if (result < 0 && std::ranges::find(kHarmless, -result) == kHarmless.end()) {
    refusal_ = -result;
  }
}

bool RingParker::claim(const io_uring_cqe& cqe) {
  for (Wait& wait : waits_) {
    if (cqe.user_data == address_of(&wait)) {
      wait.in_flight = false;
      cas(word_, kListening, kAwake);
    } else if (cqe.user_data == address_of(&wait.rang)) {
      wait.is_timed = false;
      wait.rang |= cqe.res != -ECANCELED;
    } else {
      continue;
    }
    is_intact_ = false;
    note_result(cqe.res);
    return true;
  }
  return false;
}

}  // namespace mw
