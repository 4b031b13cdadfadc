// The kernel and libc of the counting machine. The linker sends the runtime's calls here.
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <list>
#include <map>

#include "tests/counting/caches.hpp"
#include "tests/counting/machine.hpp"
#include "tests/explorer/world.hpp"

namespace mw::counting {
namespace {

constexpr Nanos kSecond = 1000 * kMillisecond;
constexpr Nanos kClockReading = 25;
constexpr Nanos kSystemCall = 250;
constexpr Nanos kWaking = kMicrosecond;        // For the waker.
constexpr Nanos kWakingUp = 5 * kMicrosecond;  // For the sleeper.
constexpr Nanos kBarrier = 10 * kMicrosecond;  // One at a time, as under the kernel's mutex.

struct Sleeper {
  int cpu;
  uint32_t bits;
};

// It stands for a bucket of the kernel's hash, and so has a cache line.
struct alignas(kCacheLine) FutexQueue {
  std::list<Sleeper> sleepers;
};

std::map<const void*, FutexQueue> g_futexes;
Nanos g_barriers_busy_until = 0;

Nanos to_nanos(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

timespec to_timespec(Nanos time) {
  return {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
}

long futex_wait(const uint32_t* word, uint32_t expected, Nanos deadline, uint32_t bits) {
  FutexQueue& queue = g_futexes[word];
  touch(&queue, true);
  touch(word, false);
  if (*word != expected) {
    return -EAGAIN;
  }
  const auto place = queue.sleepers.insert(queue.sleepers.end(), {own_cpu(), bits});
  if (sleep_until(deadline)) {
    return 0;
  }
  queue.sleepers.erase(place);
  return -ETIMEDOUT;
}

long futex_wake(const uint32_t* word, uint32_t count, uint32_t bits) {
  FutexQueue& queue = g_futexes[word];
  touch(&queue, !queue.sleepers.empty());
  uint32_t woken = 0;
  queue.sleepers.remove_if([&](Sleeper sleeper) {
    const bool chosen = woken < count && (sleeper.bits & bits) != 0;
    if (chosen) {
      wake(sleeper.cpu, now() + woken++ * kWaking + kWakingUp);
    }
    return chosen;
  });
  work(woken * kWaking);
  return woken;
}

long futex(const uint32_t* word, int command, uint32_t value, const timespec* time, uint32_t bits) {
  switch (command) {
    case FUTEX_WAIT:
      return futex_wait(word, value, time != nullptr ? now() + to_nanos(*time) : kNever,
                        UINT32_MAX);
    case FUTEX_WAIT_BITSET:
      return futex_wait(word, value, time != nullptr ? to_nanos(*time) : kNever, bits);
    case FUTEX_WAKE:
      return futex_wake(word, value, UINT32_MAX);
    case FUTEX_WAKE_BITSET:
      return futex_wake(word, value, bits);
    default:
      fail("a futex operation is not simulated");
  }
}

long barrier() {
  ++g_counts.barriers;
  g_barriers_busy_until = std::max(g_barriers_busy_until, now()) + kBarrier;
  work(g_barriers_busy_until - now());
  return 0;
}

long simulate(long number, const long (&a)[6]) {
  work(kSystemCall);
  catch_up();
  ++g_counts.system_calls;
  switch (number) {
    case SYS_futex:
      return futex(reinterpret_cast<uint32_t*>(a[0]), static_cast<int>(a[1]) & FUTEX_CMD_MASK, a[2],
                   reinterpret_cast<timespec*>(a[3]), a[5]);
    case SYS_membarrier:
      return barrier();
    case SYS_mmap:
      return reinterpret_cast<long>(allocate(a[1]));
    case SYS_clock_gettime:
      *reinterpret_cast<timespec*>(a[1]) = to_timespec(now());
      return 0;
    default:
      return 0;  // As for an ordinary thread, whose yield or mask changes nothing.
  }
}

}  // namespace

extern "C" {

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  const long at_start_up = number == SYS_membarrier ? 0 : -ENOSYS;
  const long result = is_running() ? simulate(number, {a, b, c, d, e, f}) : at_start_up;
  errno = result < 0 ? static_cast<int>(-result) : errno;
  return result < 0 ? -1 : result;
}

int __wrap_clock_gettime(clockid_t /*clock*/, timespec* time) {
  if (is_running()) {
    work(kClockReading);
  }
  *time = to_timespec(now());
  return 0;
}

int __wrap_sched_getcpu() { return own_cpu(); }

int __wrap_getcpu(unsigned* /*cpu*/, unsigned* node) {
  *node = node_of(own_cpu());
  return 0;
}

// Linux's name for the CPU clock of the thread whose id is one more than its CPU's number.
int __wrap_pthread_getcpuclockid(pthread_t /*self*/, clockid_t* clock) {
  *clock = ~(own_cpu() + 1) << 3 | 6;
  return 0;
}

// No thread is cancelled, or jumps out of a call.
void __wrap__pthread_cleanup_push(_pthread_cleanup_buffer* /*handler*/, void (* /*routine*/)(void*),
                                  void* /*argument*/) {}
void __wrap__pthread_cleanup_pop(_pthread_cleanup_buffer* /*handler*/, int /*execute*/) {}

// This is what the generic port's pause compiles to.
void __wrap___tsan_atomic_signal_fence(int /*order*/) {
  if (is_running()) {
    note_pause(__builtin_return_address(0));
  }
}

}  // extern "C"

}  // namespace mw::counting

void mw::world::fail(const std::string& why) { counting::fail(why.c_str()); }
