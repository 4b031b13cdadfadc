// The safepoint handshake: an asymmetric barrier, which the caller alone pays for.
//
// It is as if the other thread ran a full fence at some point during the call. What that thread
// stored before the point is visible to the caller, and what it loads after the point sees the
// caller's earlier stores.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "arch/port.hpp"

namespace mw {

enum class Handshake : uint8_t { by_signal, by_fence };

// Linux names a thread's CPU clock after the thread.
constexpr pid_t thread_of(clockid_t cpu_clock) { return ~(cpu_clock >> 3); }

// The id by which glibc knows the calling thread. It takes no system call.
pid_t own_tid();

// One thread's side of the handshake. It is type-stable, and starts as zero bytes.
class Safepoint {
 public:
  // Makes this the calling thread's, and then the one at which that thread answers a signal.
  void attach();
  void answer_signals();

  // Run by that thread, anywhere: it answers the handshakes that have been asked for so far.
  void poll();

  // Run by another thread. Tries `signal` first unless that is 0. Nothing if the kernel refuses.
  std::optional<Handshake> handshake(int signal);

  // True only once the kernel has reaped the thread, a little after pthread_join returns. Nothing
  // if the kernel cannot be asked.
  [[nodiscard]] std::optional<bool> has_exited() const;

  // Only its own thread changes it. For any other it is a hint.
  [[nodiscard]] pid_t tid() const { return thread_of(shared(cpu_clock_).load(kRelaxed)); }

 private:
  static void on_signal(int signal);
  static bool handler_is_ours(int signal);
  bool send(int signal);
  [[nodiscard]] bool is_running() const;
  [[nodiscard]] bool may_block(int signal) const;
  [[nodiscard]] bool has_answered(uint64_t request) const;
  [[nodiscard]] bool answers_promptly(uint64_t request) const;

  uint64_t requested_;
  uint64_t answered_;
  clockid_t cpu_clock_;
  pid_t process_;            // See own_process().
  bool clock_was_readable_;  // Not in a child of clone(), where glibc still has the parent's id.
  bool signal_in_flight_;
};

// The handshake with every thread at once, always by fence. False if the kernel refuses.
bool fence_all_threads();

// The same, and it cannot fail. Without the kernel's help it takes 20 ms and rests on an
// assumption.
void fence_all_threads_somehow();

// Registers for membarrier on first use. That takes microseconds while the process has one thread,
// and milliseconds afterwards. Nobody may rely on a handshake until this has been true.
bool handshakes_are_possible();

}  // namespace mw
