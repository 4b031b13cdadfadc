#include "tests/explorer/kernel.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "futex/numa.hpp"
#include "tests/explorer/arena.hpp"
#include "tests/explorer/memory.hpp"
#include "tests/explorer/process.hpp"
#include "tests/explorer/ring.hpp"
#include "tests/explorer/trace.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {
namespace {

constexpr Nanos kSecond = 1000 * kMillisecond;
constexpr Nanos kBootTime = 1'000'000 * kSecond;  // On the real-time clock.
constexpr int kCpuClockShift = 3;
constexpr int kThreadCpuClock = 6;

// Of any thread, in /proc.
constexpr std::string_view kStatus = "SigBlk:\t0\nSeccomp:\t0\n";
constexpr int kStatusFile = 0;

struct Machine {
  uint32_t cpus = 1;
  bool has_real_time_threads = false;
  Nanos refuses_membarrier_from = kNever;
  bool has_filter = false;
} g_machine;

struct sigaction g_actions[NSIG];

template <class T>
T* pointer(long argument) {
  return reinterpret_cast<T*>(argument);
}

Nanos to_nanos(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

Thread* find_thread(pid_t tid) {
  const auto found = std::ranges::find(threads(), tid, [](Thread& t) { return t.task.tid; });
  return found != threads().end() ? &*found : nullptr;
}

uint32_t own_cpu() { return g_running != nullptr ? g_running->index % g_machine.cpus : 0; }

// Runs the clean-up handlers, innermost first.
[[noreturn]] void unwind() {
  Task& task = g_running->task;
  task.cancelled = task.cancels_at_once = false;
  while (const _pthread_cleanup_buffer* handler = task.cleanups) {
    task.cleanups = handler->__prev;
    handler->__routine(handler->__arg);
  }
  end_thread();
}

void cancel_if_due() {
  if (g_running->task.cancelled && g_running->task.cancels_at_once) {
    unwind();
  }
}

Nanos deadline_of(int operation, const timespec* time) {
  if (time == nullptr) {
    return kNever;
  }
  if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT) {
    return now() + to_nanos(*time);
  }
  const Nanos origin = (operation & FUTEX_CLOCK_REALTIME) != 0 ? kBootTime : 0;
  return std::max(to_nanos(*time), origin) - origin;
}

// Fibers share those addresses, so a probe of one cannot tell that its thread has gone.
bool is_thread_local(const void* address) {
  return address >= thread_locals().data() && address < std::to_address(thread_locals().end());
}

long futex_wait(uint32_t* word, uint32_t expected, Sleep how, const void* site) {
  cancel_if_due();
  if (!is_thread_local(word) && load_latest(word, site) != expected) {
    return -EAGAIN;
  }
  record("sleep", site, word, expected);
  const Wake why = sleep(how);
  record("awake", site, word, static_cast<uint64_t>(why));
  cancel_if_due();
  if (why == Wake::interrupted && how.until == kNever && one_in(2)) {
    return futex_wait(word, expected, how, site);  // As after a handler with SA_RESTART.
  }
  return why == Wake::woken ? 0 : why == Wake::timed_out ? -ETIMEDOUT : -EINTR;
}

bool refuses_membarrier() { return now() >= g_machine.refuses_membarrier_from; }

long futex(uint32_t* word, int operation, uint32_t value, long time, uint32_t last,
           const void* site) {
  const int command = operation & FUTEX_CMD_MASK;
  const uint32_t bits = command == FUTEX_WAIT || command == FUTEX_WAKE ? UINT32_MAX : last;
  if (command == FUTEX_WAIT && refuses_membarrier()) {
    fence_all_threads(site);  // The runtime then assumes that a wait is as good.
  }
  switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
      return futex_wait(word, value, {word, bits, deadline_of(operation, pointer<timespec>(time))},
                        site);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
      record("wake", site, word, value);
      return wake(word, static_cast<int>(value), bits) + Ring::wake_futex_waits(word);
    default:
      world::fail("futex operation " + std::to_string(command) + " is not simulated");
  }
}

long membarrier(const void* site) {
  if (refuses_membarrier()) {
    return -EPERM;
  }
  fence_all_threads(site);
  return 0;
}

// A thread's CPU clock runs while it is runnable, and is gone once it has ended.
long read_cpu_clock(clockid_t clock, timespec& time) {
  const Thread* thread = find_thread(~(clock >> kCpuClockShift));
  if (thread == nullptr) {
    return -EINVAL;
  }
  if (thread->state == Thread::State::ended) {
    order_threads(*thread, *g_running);
    return -EINVAL;
  }
  time = to_timespec(thread->state == Thread::State::runnable ? now() : 0);
  return 0;
}

long send_signal(pid_t tid, int signal) {
  Thread* thread = find_thread(tid);
  if (thread == nullptr || thread->state == Thread::State::ended) {
    return -ESRCH;
  }
  thread->task.pending_handler = g_actions[signal].sa_handler;
  interrupt(*thread);
  return 0;
}

// The mask is all or nothing.
long mask_signals(const uint64_t* mask, uint64_t* before) {
  if (before != nullptr) {
    *before = g_running->task.blocks_signals ? UINT64_MAX : 0;
  }
  g_running->task.blocks_signals = *mask != 0;
  return 0;
}

// The CPU may go to nobody, to the other threads, or for a time slice to another process.
long yield(const void* site) {
  record("yield", site, nullptr, 0);
  if (one_in(16)) {
    sleep({.until = now() + kMillisecond});
  } else if (!one_in(4)) {
    give_way();
  }
  return 0;
}

// The zeros are the caller's, and have to be published like anything else that it writes. The
// first page stands for the rest.
void* map(size_t size) {
  void* memory = allocate_for_good(size);
  plain_access({memory, std::min<size_t>(size, 4096), __builtin_return_address(0)},
               /*writes=*/true);
  return memory;
}

// Start-up comes before the first round.
long simulate_at_any_time(long number, const long (&a)[6]) {
  switch (number) {
    case SYS_openat:
      return std::string_view(pointer<char>(a[1])).ends_with("/status") ? kStatusFile : -ENOENT;
    case SYS_read:
      return static_cast<long>(kStatus.copy(pointer<char>(a[1]), a[2]));
    case SYS_membarrier:
      return 0;
    case SYS_mmap:
      return reinterpret_cast<long>(map(a[1]));
    case SYS_madvise:
      return a[2] == MADV_WIPEONFORK ? wipe_on_fork({pointer<char>(a[0]), size_t(a[1])}) : -EINVAL;
    default:
      return -ENOSYS;
  }
}

long simulate(long number, const long (&a)[6], const void* site) {
  switch_point(site);
  const bool is_in_vdso = number == SYS_clock_gettime && static_cast<clockid_t>(a[0]) >= 0;
  if (g_machine.has_filter && number != SYS_futex && !is_in_vdso) {
    world::fail("the filter kills for system call " + std::to_string(number));
  }
  switch (number) {
    case SYS_futex:
      return futex(pointer<uint32_t>(a[0]), a[1], a[2], a[3], a[5], site);
    case SYS_membarrier:
      return membarrier(site);
    case SYS_clock_gettime:
      if (static_cast<clockid_t>(a[0]) < 0) {
        return read_cpu_clock(a[0], *pointer<timespec>(a[1]));
      }
      *pointer<timespec>(a[1]) = to_timespec(read_clock(a[0]));
      return 0;
    case SYS_sched_getparam:
      pointer<sched_param>(a[1])->sched_priority =
          g_machine.has_real_time_threads ? g_running->task.tid % 3 : 0;
      return 0;
    case SYS_sched_yield:
      return yield(site);
    case SYS_rt_sigprocmask:
      return mask_signals(pointer<uint64_t>(a[1]), pointer<uint64_t>(a[2]));
    case SYS_getpid:
      return process_id();
    case SYS_tgkill:
      return send_signal(a[1], a[2]);
    case SYS_eventfd2:
      return Ring::open_eventfd();
    case SYS_write:
      return a[0] == STDERR_FILENO ? -EBADF : Ring::write_eventfd(a[0]);
    case SYS_close:
      return Ring::close_eventfd(a[0]);
    default:
      return simulate_at_any_time(number, a);
  }
}

}  // namespace

void boot() {
  g_machine.cpus = one_in(4) ? 1 : kMaxThreads;
  g_topology = one_in(4) ? Topology::several_nodes : Topology::one_node;
  g_machine.has_real_time_threads = one_in(8);
  g_machine.refuses_membarrier_from = one_in(16) ? world::choose(100) * kSecond : kNever;
}

void install_filter() { g_machine.has_filter = true; }

timespec to_timespec(Nanos time) {
  return {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
}

Nanos read_clock(clockid_t clock) { return now() + (clock == CLOCK_REALTIME ? kBootTime : 0); }

extern "C" {

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  const long result = g_running != nullptr
                          ? simulate(number, {a, b, c, d, e, f}, __builtin_return_address(0))
                          : simulate_at_any_time(number, {a, b, c, d, e, f});
  errno = result < 0 ? static_cast<int>(-result) : errno;
  return result < 0 ? -1 : result;
}

// Reading the clock takes long enough that a spin is over in a few turns.
int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  if (g_running != nullptr) {
    pass_time(world::choose(8 * kMicrosecond));
    switch_point(__builtin_return_address(0));
  }
  *time = to_timespec(read_clock(clock));
  return 0;
}

int __wrap_sched_getcpu() { return static_cast<int>(own_cpu()); }

int __wrap_getcpu(unsigned* cpu, unsigned* node) {
  if (cpu != nullptr) {
    *cpu = own_cpu();
  }
  *node = own_cpu() % 2;
  return 0;
}

int __wrap_sigaction(int signal, const struct sigaction* action, struct sigaction* before) {
  if (before != nullptr) {
    *before = g_actions[signal];
  }
  if (action != nullptr) {
    g_actions[signal] = *action;
  }
  return 0;
}

int __wrap_pthread_getcpuclockid(pthread_t /*self*/, clockid_t* clock) {
  *clock = ~g_running->task.tid << kCpuClockShift | kThreadCpuClock;
  return 0;
}

int __wrap_pthread_setcanceltype(int type, int* before) {
  switch_point(__builtin_return_address(0));
  cancel_if_due();
  bool& at_once = g_running->task.cancels_at_once;
  if (before != nullptr) {
    *before = at_once ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED;
  }
  at_once = type == PTHREAD_CANCEL_ASYNCHRONOUS;
  cancel_if_due();
  return 0;
}

void __wrap_pthread_testcancel() {
  if (g_running->task.cancelled) {
    unwind();
  }
}

void __wrap__pthread_cleanup_push(_pthread_cleanup_buffer* handler, void (*routine)(void*),
                                  void* argument) {
  *handler = {routine, argument, 0, g_running->task.cleanups};
  g_running->task.cleanups = handler;
}

void __wrap__pthread_cleanup_pop(_pthread_cleanup_buffer* handler, int execute) {
  g_running->task.cleanups = handler->__prev;
  if (execute != 0) {
    handler->__routine(handler->__arg);
  }
}

}  // extern "C"

}  // namespace mw::sim
