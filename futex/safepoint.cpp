#include "futex/safepoint.hpp"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "arch/tls.hpp"
#include "futex/fork.hpp"
#include "futex/lease.hpp"
#include "futex/priority.hpp"
#include "futex/sandbox.hpp"
#include "futex/spin.hpp"
#include "futex/status.hpp"

namespace mw {
namespace {

// A round trip takes 6 us, and 41 us on a noisy machine.
constexpr Nanos kSignalPatience = 100 * kMicrosecond;

// With no barrier to be had, a store is assumed to leave its CPU within this time. CPUs take
// nanoseconds, though no architecture promises a bound.
constexpr Nanos kStoreLifetime = 20 * kMillisecond;

// A barrier that takes longer has lost its CPU, or its thread is gone. The next one starts anyway.
constexpr Nanos kLongestBarrier = 500 * kMicrosecond;

// What a barrier takes on a few CPUs. A thread that has waited longer for another's naps.
constexpr Nanos kUsualBarrier = 32 * kMicrosecond;

// Calls for a barrier are numbered.
struct alignas(kCacheLine) {
  uint64_t asked;
  uint64_t served;  // Each call up to this one has had a whole barrier since it was made.
  Nanos lease;      // On running the next.
} g_barriers;

enum class Membarrier : uint8_t { unregistered, ready, refused };
Membarrier g_membarrier = Membarrier::unregistered;

constinit thread_local Safepoint* t_safepoint = nullptr;

// How the signal handler finds that, as it must not call the loader. 0 if it cannot: then no signal
// is sent.
ptrdiff_t g_safepoint_offset = 0;

bool membarrier(int command) { return optional_call(SYS_membarrier, command, 0) == 0; }

clockid_t own_cpu_clock() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);  // Unlike gettid, right in a child of vfork.
  return clock;
}

// After a fork that went unnoticed, the forking thread's old clock is gone but the thread is not.
pid_t own_process() {
  return forks_can_be_missed() ? static_cast<pid_t>(optional_call(SYS_getpid)) : 0;
}

// Nanoseconds, or -errno.
long read_cpu_clock(clockid_t clock) {
  timespec time{};
  const long error = optional_call(SYS_clock_gettime, clock, &time);
  return error != 0 ? error : time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// A process that is restored from a checkpoint has lost its registration, and the kernel can be
// short of memory for a moment.
bool run_barrier() {
  return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
         (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
          membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

// Loading `asked` acquires what those callers stored, and raising `served` passes the barrier's
// ordering back to them.
bool serve_calls_so_far() {
  const uint64_t asked = shared(g_barriers.asked).load();
  if (!run_barrier()) {
    return false;
  }
  for (uint64_t served = 0; (served = shared(g_barriers.served).load()) < asked;) {
    cas(g_barriers.served, served, asked);
  }
  return true;
}

}  // namespace

pid_t own_tid() { return thread_of(own_cpu_clock()); }

bool handshakes_are_possible() {
  if (shared(g_membarrier).load() == Membarrier::unregistered &&
      confinement() == Confinement::none) {
    const bool done = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    cas(g_membarrier, Membarrier::unregistered, done ? Membarrier::ready : Membarrier::refused);
  }
  return shared(g_membarrier).load() == Membarrier::ready;
}

// The kernel runs one barrier at a time, and each interrupts every CPU of the process. So callers
// that come during one wait for it to end, and then share the next.
bool fence_all_threads() {
  const uint64_t call = shared(g_barriers.asked).fetch_add(1) + 1;
  const auto is_served = [call] { return shared(g_barriers.served).load() >= call; };
  Spinner spinner(kUsualBarrier, 250, 2 * kMicrosecond);
  for (Nap nap; !is_served();) {
    if (Lease lease; Lease::is_free(g_barriers.lease, kLongestBarrier) &&
                     lease.try_take(g_barriers.lease, kLongestBarrier)) {
      return is_served() || serve_calls_so_far();
    }
    if (spinner.pause()) {
      continue;
    }
    if (has_real_time_policy()) {
      return serve_calls_so_far();  // It may have taken the CPU from the lease's holder.
    }
    nap.take();
  }
  return true;
}

// If handshakes have never been possible, no thread has left out a fence of its own.
void fence_all_threads_somehow() {
  if (shared(g_membarrier).load() != Membarrier::ready || fence_all_threads()) {
    return;
  }
  const Nanos start = read_clock(CLOCK_MONOTONIC);
  do {
    futex::sleep_for(kStoreLifetime / 4);
  } while (read_clock(CLOCK_MONOTONIC) - start < kStoreLifetime);
}

void Safepoint::attach() {
  shared(cpu_clock_).store(own_cpu_clock());
  shared(clock_was_readable_).store(read_cpu_clock(own_cpu_clock()) >= 0);
  shared(process_).store(own_process());
  shared(signal_in_flight_).store(false);
}

void Safepoint::answer_signals() {
  t_safepoint = this;
  if (load_hint(g_safepoint_offset) == 0) {
    store_hint(g_safepoint_offset, static_tls_offset(&t_safepoint));
  }
}

// The second reading shows that the caller can read such clocks at all.
std::optional<bool> Safepoint::has_exited() const {
  if (!shared(clock_was_readable_).load()) {
    return std::nullopt;
  }
  const long time = read_cpu_clock(shared(cpu_clock_).load());
  if (time >= 0) {
    return false;
  }
  const bool is_sure = time == -EINVAL && read_cpu_clock(own_cpu_clock()) >= 0 &&
                       shared(process_).load() == own_process();
  return is_sure ? std::optional(true) : std::nullopt;
}

bool Safepoint::is_running() const {
  const clockid_t clock = shared(cpu_clock_).load();
  const long before = read_cpu_clock(clock);
  return before >= 0 && read_cpu_clock(clock) > before;
}

// A signal that the thread blocks would stay pending, and turn up in a signalfd or a sigwait.
bool Safepoint::may_block(int signal) const {
  std::array<char, sizeof "/proc/self/task/0000000000/status"> path{"/proc/self/task/"};
  char* end = std::ranges::find(path, '\0');
  const auto id = static_cast<uint32_t>(tid());
  for (uint32_t place = 1'000'000'000; place > 0; place /= 10) {
    *end = static_cast<char>('0' + id / place % 10);
    end += id >= place ? 1 : 0;
  }
  std::ranges::copy("/status", end);
  return (read_status(path.data(), "SigBlk", 16).value_or(UINT64_MAX) >> (signal - 1) & 1) != 0;
}

// The load pairs with the increment in handshake(), and the CAS with has_answered(). If the CAS
// fails, a nested poll has answered at least as much.
void Safepoint::poll() {
  const uint64_t answered = shared(answered_).load();
  if (const uint64_t requested = shared(requested_).load(); requested != answered) {
    cas(answered_, answered, requested);
  }
}

bool Safepoint::has_answered(uint64_t request) const { return shared(answered_).load() >= request; }

bool Safepoint::answers_promptly(uint64_t request) const {
  for (Spinner spinner(kSignalPatience, 0, 0); !has_answered(request);) {
    if (!spinner.pause()) {
      return false;
    }
  }
  return true;
}

void Safepoint::on_signal(int /*signal*/) {
  const ptrdiff_t offset = load_hint(g_safepoint_offset);
  if (Safepoint* self = offset != 0 ? read_static_tls<Safepoint*>(offset) : nullptr) {
    shared(self->signal_in_flight_).store(false);
    self->poll();
  }
}

// Asked before every signal, since the program can take the signal over at any time.
bool Safepoint::handler_is_ours(int signal) {
  const int saved = errno;
  struct sigaction theirs {};
  bool ours = sigaction(signal, nullptr, &theirs) == 0 && theirs.sa_handler == on_signal;
  if (!ours && theirs.sa_handler == SIG_DFL) {
    struct sigaction action {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    ours = sigaction(signal, &action, &theirs) == 0;
    if (theirs.sa_handler != SIG_DFL && theirs.sa_handler != on_signal) {
      sigaction(signal, &theirs, nullptr);  // The program got in between the two calls.
      ours = false;
    }
  }
  errno = saved;
  return ours;
}

// Spares a sleeping thread, whose system call the signal could end with EINTR. That is asked last
// too, as the rest takes microseconds.
bool Safepoint::send(int signal) {
  const Permit permit;
  return permit && !shared(signal_in_flight_).load() && is_running() && !may_block(signal) &&
         handler_is_ours(signal) && is_running() && cas(signal_in_flight_, false, true) &&
         system_call(SYS_tgkill, system_call(SYS_getpid), tid(), signal) == 0;
}

std::optional<Handshake> Safepoint::handshake(int signal) {
  const uint64_t request = shared(requested_).fetch_add(1) + 1;
  if (signal != 0 && load_hint(g_safepoint_offset) != 0 && send(signal) &&
      answers_promptly(request)) {
    return Handshake::by_signal;
  }
  return fence_all_threads() ? std::optional(Handshake::by_fence) : std::nullopt;
}

}  // namespace mw
