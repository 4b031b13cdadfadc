// The scenarios' surroundings on real threads. A seed fixes the choices but not the schedule.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>

#include "tests/explorer/world.hpp"
#include "tests/support/await.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): ThreadSanitizer's names.
extern "C" void __tsan_acquire(void* address);
extern "C" void __tsan_release(void* address);
// NOLINTEND(bugprone-reserved-identifier)

namespace mw::world {
namespace {

thread_local std::minstd_rand t_random;

// The only ordering that ThreadSanitizer is told of: a thread's end comes before the kernel says
// that its CPU clock is gone, which is how a new thread knows that it may have the old one's
// record.
void* end_of(pid_t tid) {
  static char ends[1024];
  return &ends[tid % sizeof ends];
}

struct Start {
  std::function<void()> body;
  uint32_t seed;
};

}  // namespace

extern "C" long __real_syscall(long number, ...);

extern "C" long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  constexpr int kCpuClockShift = 3;
  const long result = __real_syscall(number, a, b, c, d, e, f);
  if (number == SYS_clock_gettime && result == -1 && errno == EINVAL) {
    __tsan_acquire(end_of(~(static_cast<clockid_t>(a) >> kCpuClockShift)));
  }
  return result;
}

void seed(uint64_t seed) { t_random.seed(seed); }

void play(void (*scenario)()) {
  alarm(test::kPatience.count());  // Ends a round that hangs.
  join(spawn(scenario));
}

uint32_t choose(uint32_t bound) {
  return std::uniform_int_distribution<uint32_t>(0, bound - 1)(t_random);
}

ThreadName spawn(std::function<void()> body) {
  const auto run = [](void* argument) -> void* {
    const std::unique_ptr<Start> start(static_cast<Start*>(argument));
    std::seed_seq scrambled{start->seed};
    t_random.seed(scrambled);
    start->body();
    __tsan_release(end_of(gettid()));
    return nullptr;
  };
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, run, new Start{std::move(body), choose(UINT32_MAX)}) != 0) {
    fail("cannot create a thread");
  }
  return thread;
}

void join(ThreadName thread) { pthread_join(thread, nullptr); }

// An asynchronous cancellation could strike inside ThreadSanitizer itself.
void cancel(ThreadName /*thread*/) { fail("only the explorer can cancel a thread"); }

void dawdle() {
  if (choose(2) == 0) {
    usleep(1U << choose(10));
  }
}

timespec deadline_soon(clockid_t clock) {
  return test::deadline_in(std::chrono::microseconds(choose(1U << choose(12))), clock);
}

void* allocate(size_t size) { return std::calloc(1, size); }

void release(void* memory, size_t /*size*/) { std::free(memory); }

void fail(const std::string& why) {
  std::printf("%s\n", why.c_str());
  std::fflush(stdout);
  _exit(1);
}

void trace_failures() { fail("real threads leave no trace"); }

}  // namespace mw::world
