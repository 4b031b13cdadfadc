#include "futex/ring_parker.hpp"

#include <linux/io_uring.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "futex/futex.hpp"
#include "futex/sandbox.hpp"

namespace mw {
namespace {

// From Linux 6.7, whose headers may be newer than those at hand.
constexpr uint8_t kOpFutexWait = 51;
constexpr int kFutex2SizeU32 = 0x02;
constexpr int kFutex2Private = 0x80;

constexpr Nanos kSecond = 1000 * kMillisecond;

uint64_t address_of(const void* field) { return reinterpret_cast<uintptr_t>(field); }

bool add(const Ring& calls, io_uring* ring, const io_uring_sqe& sqe, uint8_t flags = 0) {
  io_uring_sqe* place = calls.get_sqe(ring, 1);
  if (place != nullptr) {
    *place = sqe;
    place->flags = flags;
  }
  return place != nullptr;
}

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
  searched_to_ = 0;
  relay_state_ = Relay::unneeded;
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

bool RingParker::begin_on_ring(Wait& wait, const io_uring_sqe& sqe, const io_uring_sqe* timeout) {
  if (timeout == nullptr) {
    return add(ring_, ring_.ring, sqe);
  }
  if (io_uring_sqe* first = ring_.get_sqe(ring_.ring, 2)) {
    *first = sqe;
    first->flags = IOSQE_IO_LINK;
    return wait.is_timed = add(ring_, ring_.ring, *timeout);
  }
  // A ring of one entry has no room for a link. This kind ends with the next completion instead.
  io_uring_sqe alone = *timeout;
  alone.opcode = IORING_OP_TIMEOUT;
  alone.off = 1;
  return wait.is_timed = add(ring_, ring_.ring, alone) && add(ring_, ring_.ring, sqe);
}

// A hard link goes on to the message however the wait ends. The relay's queue is empty, since
// nothing is added to it after a refusal.
bool RingParker::begin_on_relay(Wait& wait, const io_uring_sqe& sqe, const io_uring_sqe* timeout) {
  add(ring_, relay(), sqe, IOSQE_IO_HARDLINK);
  if (timeout != nullptr) {
    add(ring_, relay(), *timeout, IOSQE_IO_HARDLINK);
  }
  refusal_ = ring_.submit_relay(relay(), ring_.ring, address_of(&wait));
  if (refusal_ != 0) {
    close_relay();
  }
  return refusal_ == 0;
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
    sleeps &= left != 0;
    timeout.opcode = IORING_OP_LINK_TIMEOUT;
    timeout.timeout_flags = is_real ? IORING_TIMEOUT_ABS | IORING_TIMEOUT_REALTIME : 0;
    timeout.addr = address_of(&wait.time);
    timeout.len = 1;
    timeout.user_data = address_of(&wait.is_timed);
  }
  io_uring_sqe sqe{};  // A no-op until more is filled in.
  sqe.user_data = address_of(&wait);
  if (sleeps) {
    prepare_wait(sqe);
  }
  const io_uring_sqe* limit = sleeps && deadline != kNever ? &timeout : nullptr;
  wait.deadline = deadline;
  wait.in_flight = relay_state_ == Relay::open ? begin_on_relay(wait, sqe, limit)
                                               : begin_on_ring(wait, sqe, limit);
  return wait.in_flight;
}

// The next park() ends the waits that are on the program's ring.
void RingParker::look_for_drain() {
  if (relay_state_ == Relay::unneeded && ring_.finds_drain(ring_.ring, &searched_to_)) {
    relay_state_ = Relay::needed;
    is_intact_ = false;
  }
}

// The program has made its own ring under any filter that it inherited.
int RingParker::open_relay() {
  const Permit permit(Confinement::inherited);
  const int error =
      permit ? ring_.open_relay(relay(), sizeof relay_memory_, ring_.ring) : EOPNOTSUPP;
  relay_state_ = error == 0 ? Relay::open : Relay::refused;
  return error;
}

// The waits end first, while the descriptor that their messages name is still the ring's.
void RingParker::close_relay() {
  if (relay_state_ == Relay::open) {
    for (size_t i = 0; i < waits_.size(); ++i) {
      end_waits();
    }
    ring_.close_relay(relay());
    relay_state_ = Relay::refused;
  }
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
  if (refusal_ == 0 && relay_state_ == Relay::needed) {
    refusal_ = open_relay();
  }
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
  return is_intact_ ? 0 : refusal_ != 0 ? std::exchange(refusal_, 0) : EBUSY;
}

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
    } else if (cqe.user_data == address_of(&wait.is_timed)) {
      wait.is_timed = false;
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
