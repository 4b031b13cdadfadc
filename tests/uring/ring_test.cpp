// What the library puts on the ring, and how it gets on with the ring's other uses.
#include <sys/resource.h>
#include <sys/wait.h>

#include <filesystem>

#include "tests/uring/fixture.hpp"

namespace mw::test {
namespace {

size_t open_descriptors() {
  const std::filesystem::directory_iterator entries("/proc/self/fd");
  return std::distance(begin(entries), end(entries));
}

void fill_with_no_ops(io_uring* ring) {
  while (io_uring_sqe* sqe = io_uring_get_sqe(ring)) {
    io_uring_prep_nop(sqe);
    io_uring_sqe_set_data64(sqe, 99);
  }
}

// It starts when all before it have completed, and none after it starts until it has.
void add_drain(io_uring* ring) {
  io_uring_sqe* sqe = io_uring_get_sqe(ring);
  io_uring_prep_nop(sqe);
  io_uring_sqe_set_flags(sqe, IOSQE_IO_DRAIN);
  io_uring_sqe_set_data64(sqe, 99);
}

class OnTheRing : public EachWay {
 protected:
  [[nodiscard]] bool uses_futex() {
    return GetParam() == 0 && kernel_has_futex_op(loop.ring.get());
  }
  Actor other;
};
RUN_EACH_WAY(OnTheRing);

TEST_P(OnTheRing, OneOperationServesAllRequests) {
  for (uint64_t name = 0; name < 100; ++name) {
    begin_wait(name);
  }
  mw_uring_completion_t done{};
  ASSERT_EQ(mw_uring_next(loop, &done), EAGAIN);
  ASSERT_EQ(mw_uring_next(loop, &done), EAGAIN);
  ASSERT_EQ(io_uring_sq_ready(loop.ring.get()), 1U);
  EXPECT_EQ(loop.ring.get()->sq.sqes[0].opcode,
            uses_futex() ? MW_INTERNAL_OP_FUTEX_WAIT : int{IORING_OP_READ});

  // The wake-up comes before the SQE is submitted.
  other.run(guarded_notify, monitor);
  loop.ring.sleep();
  EXPECT_EQ(next_and_exit(), Done(0, 0));
  for (uint64_t name = 1; name < 100; ++name) {
    EXPECT_EQ(mw_uring_withdraw(loop, name), 0);
  }
}

TEST_P(OnTheRing, OnlyTheEventfdWayHasADescriptor) {
  const size_t before = open_descriptors();
  mw_uring_t* second = nullptr;
  ASSERT_EQ(mw_uring_create(&second, loop.ring.get(), GetParam()), 0);
  EXPECT_EQ(open_descriptors() - before, uses_futex() ? 0U : 1U);
  EXPECT_EQ(mw_uring_destroy(second), 0);
  EXPECT_EQ(open_descriptors(), before);
}

TEST_P(OnTheRing, SaysWhenThereIsNoDescriptorToBeHad) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  mw_uring_t* second = nullptr;
  setrlimit(RLIMIT_NOFILE, &none);
  errno = 0;
  const int error = mw_uring_create(&second, loop.ring.get(), MW_URING_EVENTFD);
  EXPECT_EQ(errno, 0);
  setrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(error, EMFILE);
}

TEST_P(OnTheRing, MakesRoomInAFullSubmissionQueue) {
  constexpr unsigned kDeferred = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
  for (const unsigned flags : {0U, IORING_SETUP_SQPOLL, kDeferred}) {
    SCOPED_TRACE(flags);
    EventLoop full(GetParam(), flags);
    other.run(mw_enter, monitor);
    fill_with_no_ops(full.ring.get());
    const timespec deadline = deadline_in(1h);
    ASSERT_EQ(mw_uring_enter_until(full, &monitor, CLOCK_MONOTONIC, &deadline, 1), EINPROGRESS);
    while (full.other_io.size() < 8) {
      ASSERT_EQ(full.poll(), std::nullopt);
    }
    other.run(mw_exit, monitor);
    full.ring.sleep();
    EXPECT_EQ(full.next(), Done(1, 0));
    EXPECT_EQ(full.other_io, std::vector<uint64_t>(8, 99));
    mw_exit(&monitor);
  }
}

// A ring that is not enabled yet refuses to submit.
TEST_P(OnTheRing, LosesNothingWhenThereIsNoRoom) {
  EventLoop stuck(GetParam(), IORING_SETUP_R_DISABLED);
  fill_with_no_ops(stuck.ring.get());
  other.run(mw_enter, monitor);
  ASSERT_EQ(mw_uring_enter(stuck, &monitor, 1), EINPROGRESS);
  mw_uring_completion_t done{};
  EXPECT_EQ(mw_uring_next(stuck, &done), EBUSY);
  // liburing 2.3 does not export io_uring_enable_rings.
  ASSERT_EQ(io_uring_register(stuck.ring.get()->ring_fd, IORING_REGISTER_ENABLE_RINGS, nullptr, 0),
            0);
  EXPECT_EQ(stuck.poll(), std::nullopt);
  EXPECT_EQ(stuck.poll(), std::nullopt);
  other.run(mw_exit, monitor);
  stuck.ring.sleep();
  EXPECT_EQ(stuck.next(), Done(1, 0));
  mw_exit(&monitor);
}

TEST_P(OnTheRing, ReportsAnOperationThatTheKernelRefuses) {
  EventLoop restricted(GetParam(), IORING_SETUP_R_DISABLED);
  const int fd = restricted.ring.get()->ring_fd;
  io_uring_restriction only_no_ops{};
  only_no_ops.opcode = IORING_RESTRICTION_SQE_OP;
  ASSERT_EQ(io_uring_register(fd, IORING_REGISTER_RESTRICTIONS, &only_no_ops, 1), 0);
  ASSERT_EQ(io_uring_register(fd, IORING_REGISTER_ENABLE_RINGS, nullptr, 0), 0);
  mw_enter(&monitor);
  ASSERT_EQ(mw_uring_wait(restricted, &monitor, 1), EINPROGRESS);
  try {
    restricted.next();
    ADD_FAILURE() << "no error";
  } catch (const std::system_error& error) {
    EXPECT_EQ(error.code().value(), EACCES);
  }
  EXPECT_EQ(mw_uring_withdraw(restricted, 1), 0);
}

TEST_P(OnTheRing, SurvivesTheProgramCancellingEverything) {
  begin_wait(1);
  EXPECT_EQ(loop.poll(), std::nullopt);
  io_uring_sqe* sqe = io_uring_get_sqe(loop.ring.get());
  io_uring_prep_cancel64(sqe, 0, IORING_ASYNC_CANCEL_ANY);
  io_uring_sqe_set_data64(sqe, 99);
  ASSERT_EQ(io_uring_submit_and_wait(loop.ring.get(), 2), 1);
  EXPECT_EQ(loop.poll(), std::nullopt);
  other.run(guarded_notify, monitor);
  loop.ring.sleep();
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(OnTheRing, RefusesARingThatPollsForIo) {
  Ring polled(8, IORING_SETUP_IOPOLL);
  mw_uring_t* refused = nullptr;
  EXPECT_EQ(mw_uring_create(&refused, polled.get(), GetParam()), EOPNOTSUPP);
}

TEST_P(OnTheRing, LeavesNothingForADrainToWaitFor) {
  other.run(mw_enter, monitor);
  ASSERT_EQ(enter_for(1h, 1), EINPROGRESS);
  ASSERT_EQ(enter_for(1h, 2, CLOCK_REALTIME), EINPROGRESS);
  EXPECT_EQ(loop.poll(), std::nullopt);
  EXPECT_EQ(mw_uring_withdraw(loop, 1), 0);
  EXPECT_EQ(mw_uring_withdraw(loop, 2), 0);
  add_drain(loop.ring.get());
  while (loop.poll(), loop.other_io.empty()) {
    loop.ring.sleep();
  }
  other.run(mw_exit, monitor);
}

TEST_P(OnTheRing, RequestsBehindADrainComplete) {
  other.run(mw_enter, monitor);
  ASSERT_EQ(enter_for(1h, 1), EINPROGRESS);
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    EXPECT_EQ(loop.poll(), std::nullopt);
    add_drain(loop.ring.get());
    ASSERT_EQ(enter_for(2ms, 2, clock), EINPROGRESS);
    EXPECT_EQ(loop.next(), Done(2, ETIMEDOUT));
  }
  EXPECT_EQ(loop.poll(), std::nullopt);
  add_drain(loop.ring.get());
  other.run(mw_exit, monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(OnTheRing, ATaskCanAwaitADrainWhileItHoldsWhatAnotherHasAskedFor) {
  ASSERT_EQ(enter(1), 0);
  ASSERT_EQ(enter(2), EINPROGRESS);
  EXPECT_EQ(loop.poll(), std::nullopt);
  add_drain(loop.ring.get());
  while (loop.poll(), loop.other_io.empty()) {
    loop.ring.sleep();
  }
  mw_exit(&monitor);
  EXPECT_EQ(next_and_exit(), Done(2, 0));
}

TEST_P(OnTheRing, RequestsPassADrainThatWaitsForTheProgramsOwnIo) {
  constexpr unsigned kDeferred = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
  const size_t descriptors = open_descriptors();
  for (const unsigned flags : {0U, IORING_SETUP_SQPOLL, IORING_SETUP_SQE128, kDeferred}) {
    SCOPED_TRACE(flags);
    EventLoop drained(GetParam(), flags);
    __kernel_timespec an_hour{3600, 0};
    io_uring_prep_timeout(io_uring_get_sqe(drained.ring.get()), &an_hour, 0, 0);
    add_drain(drained.ring.get());
    io_uring_submit(drained.ring.get());

    other.run(mw_enter, monitor);
    ASSERT_EQ(mw_uring_enter(drained, &monitor, 1), EINPROGRESS);
    for (int round = 0; round < 20; ++round) {
      const clockid_t clock = round % 2 == 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
      const timespec deadline = deadline_in(1ms, clock);
      ASSERT_EQ(mw_uring_enter_until(drained, &monitor, clock, &deadline, 2), EINPROGRESS);
      ASSERT_EQ(drained.next(), Done(2, ETIMEDOUT));
    }
    EXPECT_EQ(drained.poll(), std::nullopt);
    other.run(mw_exit, monitor);
    drained.ring.sleep();
    EXPECT_EQ(drained.next(), Done(1, 0));
    EXPECT_TRUE(drained.other_io.empty());
    mw_exit(&monitor);
  }
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST_P(OnTheRing, SaysOnceThatItCannotPassADrain) {
  begin_wait(1);
  add_drain(loop.ring.get());
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  mw_uring_completion_t done{};
  setrlimit(RLIMIT_NOFILE, &none);
  const int error = mw_uring_next(loop, &done);
  setrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(error, EMFILE);
  EXPECT_EQ(loop.poll(), std::nullopt);
  other.run(guarded_notify, monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(OnTheRing, TimesOutOnARingOfOneEntry) {
  EventLoop tiny(GetParam(), 0, 1);
  other.run(mw_enter, monitor);
  for (const std::chrono::milliseconds delay : {3'600'000ms, 2ms}) {
    const timespec deadline = deadline_in(delay);
    ASSERT_EQ(mw_uring_enter_until(tiny, &monitor, CLOCK_MONOTONIC, &deadline, delay.count()),
              EINPROGRESS);
    ASSERT_TRUE(delay == 2ms || !tiny.poll());
  }
  EXPECT_EQ(tiny.next(), Done(2, ETIMEDOUT));
  other.run(mw_exit, monitor);
  EXPECT_EQ(tiny.next(), Done(3'600'000, 0));
  mw_exit(&monitor);
}

// Linux 6.1 would read an absolute time on the host's clock, and a newer kernel hides the mistake.
TEST_P(OnTheRing, AMonotonicDeadlineDoesNotDependOnTheTimeNamespace) {
  other.run(mw_enter, monitor);
  ASSERT_EQ(enter_for(1h, 1), EINPROGRESS);
  mw_uring_completion_t done{};
  ASSERT_EQ(mw_uring_next(loop, &done), EAGAIN);
  const io_uring_sqe& timeout = loop.ring.get()->sq.sqes[1];
  EXPECT_EQ(timeout.opcode, IORING_OP_LINK_TIMEOUT);
  EXPECT_EQ(timeout.timeout_flags, 0U);
  other.run(mw_exit, monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(OnTheRing, EndlessRequestsLeaveRoomForOtherIo) {
  ASSERT_EQ(enter(1), 0);
  for (int rounds = 0; rounds < 3; ++rounds) {
    int completions = -1;
    do {
      if (mw_holds(&monitor)) {
        ASSERT_EQ(enter(1), EINPROGRESS);
        mw_exit(&monitor);
      }
      ASSERT_LE(++completions, 64);
    } while (loop.poll());
    loop.ring.sleep();
  }
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

TEST_P(OnTheRing, AForkedChildHasTheMonitorButNeedsANewLoop) {
  begin_wait(1);
  const pid_t child = fork();
  if (child == 0) {
    EXPECT_EQ(mw_uring_cancel(loop, 1), EPERM);
    guarded_notify(&monitor);
    EXPECT_TRUE(mw_is_idle(&monitor));
    EventLoop own(GetParam());
    mw_enter(&monitor);
    EXPECT_EQ(mw_uring_wait(own, &monitor, 2), EINPROGRESS);
    EXPECT_EQ(own.poll(), std::nullopt);
    guarded_notify(&monitor);
    own.ring.sleep();
    EXPECT_EQ(own.next(), Done(2, 0));
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(loop.poll(), std::nullopt);
  guarded_notify(&monitor);
  EXPECT_EQ(next_and_exit(), Done(1, 0));
}

}  // namespace
}  // namespace mw::test
