#include "futex/ring_parker.hpp"

#include <linux/io_uring.h>
#include <sys/eventfd.h>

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
  in_flight_ = false;
  refusal_ = 0;
  alarms_ = {};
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
io_uring_sqe* RingParker::new_sqe(const void* tag) {
  io_uring_sqe* sqe = ring_.get_sqe(ring_.ring);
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

// While a wait is in flight the word is kListening, or the thread that changed it has called
// wake(), or is about to. Either way there is nothing to add.
int RingParker::park() {
  if (refusal_ != 0 || in_flight_) {
    return std::exchange(refusal_, 0);
  }
  io_uring_sqe* sqe = new_sqe(&word_);
  if (sqe == nullptr) {
    return EBUSY;
  }
  in_flight_ = true;
  if (cas(word_, kAwake, kListening)) {
    prepare_wait(*sqe);
  }
  return 0;
}

// An update fails if the time-out has completed by then, and that completion serves as well.
int RingParker::set_alarm(size_t clock, Nanos deadline) {
  Alarm& alarm = alarms_[clock];
  if (alarm.in_flight && alarm.deadline <= deadline) {
    return 0;
  }
  io_uring_sqe* sqe = alarm.in_flight ? new_sqe(&count_) : new_sqe(&alarm);
  if (sqe == nullptr) {
    return EBUSY;
  }
  alarm.deadline = deadline;
  alarm.time.tv_sec = static_cast<int64_t>(deadline / kSecond);
  alarm.time.tv_nsec = static_cast<int64_t>(deadline % kSecond);
  if (std::exchange(alarm.in_flight, true)) {
    sqe->opcode = IORING_OP_TIMEOUT_REMOVE;
    sqe->timeout_flags = IORING_TIMEOUT_ABS | IORING_TIMEOUT_UPDATE;
    sqe->addr = address_of(&alarm);
    sqe->addr2 = address_of(&alarm.time);
  } else {
    sqe->opcode = IORING_OP_TIMEOUT;
    sqe->timeout_flags =
        IORING_TIMEOUT_ABS | (kClocks[clock] == CLOCK_REALTIME ? IORING_TIMEOUT_REALTIME : 0);
    sqe->addr = address_of(&alarm.time);
    sqe->len = 1;
  }
  return 0;
}

bool RingParker::take_alarm(size_t clock) { return std::exchange(alarms_[clock].rang, false); }

// The program may cancel everything on its ring, ours included. The next park puts it back.
void RingParker::note_result(int result) {
  const int error = -result;
  if (error > 0 && error != EAGAIN && error != ETIME && error != EINTR && error != ECANCELED) {
    refusal_ = error;
  }
}

bool RingParker::claim(const io_uring_cqe& cqe) {
  if (cqe.user_data == address_of(&word_)) {
    in_flight_ = false;
    cas(word_, kListening, kAwake);
    note_result(cqe.res);
    return true;
  }
  for (Alarm& alarm : alarms_) {
    if (cqe.user_data == address_of(&alarm)) {
      alarm.in_flight = false;
      alarm.rang = true;
      note_result(cqe.res);
      return true;
    }
  }
  return cqe.user_data == address_of(&count_);  // An alarm's update.
}

}  // namespace mw
