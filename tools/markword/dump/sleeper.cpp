#include "tools/markword/dump/sleeper.hpp"

#include <elf.h>
#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "tools/markword/program.hpp"

namespace mw::dump {
namespace {

// These have one number on every CPU, and older headers lack them.
constexpr long kFutexWaitv = 449;
constexpr long kFutexWait = 455;
constexpr int kFutexLockPi2 = 13;

// On AArch64 the kernel forgets the call of a thread that it stops, having set it up to call again.
std::optional<Sleeper> call_to_restart([[maybe_unused]] pid_t tid) {
#ifdef __aarch64__
  constexpr uint32_t kSvc = 0xd4000001;
  user_regs_struct state{};
  iovec buffer{&state, sizeof state};
  if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer) == 0 &&
      static_cast<uint32_t>(ptrace(PTRACE_PEEKTEXT, tid, state.pc, nullptr)) == kSvc) {
    const auto& x = state.regs;
    return Sleeper{static_cast<long>(x[8]), {x[0], x[1], x[2], x[3]}, state.sp, state.pc};
  }
#endif
  return std::nullopt;
}

}  // namespace

std::optional<Sleeper> sleeper(pid_t tid) {
  constexpr size_t kFields = 9;  // The call's number, six arguments, sp and pc.
  const Words fields = split(proc_file(tid, "syscall"), " \n");
  if (fields.size() != kFields) {
    return call_to_restart(tid);
  }
  const auto hex = [&](size_t i) -> uint64_t { return std::stoull(fields[i], nullptr, 16); };
  return Sleeper{
      std::stol(fields[0]), {hex(1), hex(2), hex(3), hex(4)}, hex(kFields - 2), hex(kFields - 1)};
}

// Only on x86-64 is pthread_spin_lock in assembly, and so sure to leave its argument in place.
Registers registers_of([[maybe_unused]] pid_t tid) {
  Registers registers;
#if defined(__x86_64__)
  if (user_regs_struct state{}; ptrace(PTRACE_GETREGS, tid, nullptr, &state) == 0) {
    registers = {state.fs_base, state.rdi};
  }
#elif defined(__aarch64__)
  iovec buffer{&registers.thread_pointer, sizeof registers.thread_pointer};
  ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &buffer);
#endif
  return registers;
}

uintptr_t robust_list_of(pid_t tid) {
  uintptr_t head = 0;
  size_t size = 0;
  return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
}

bool inherits_priority(const Sleeper& asleep) {
  const int command = static_cast<int>(asleep.arguments[1]) & FUTEX_CMD_MASK;
  return asleep.call == SYS_futex && (command == FUTEX_LOCK_PI || command == kFutexLockPi2);
}

// After a stop, a wait with a time-out goes on as restart_syscall, and so do poll and nanosleep.
// Only the arguments tell them apart.
bool is_futex_wait(const Sleeper& asleep, const Process& process) {
  const auto [word, operation, expected, timeout] = asleep.arguments;
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  const bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
  switch (asleep.call) {
    case SYS_futex:
      return waits || inherits_priority(asleep) || command == FUTEX_WAIT_REQUEUE_PI;
    case SYS_restart_syscall:
      return waits && timeout != 0 &&
             ((operation & FUTEX_PRIVATE_FLAG) != 0 ||
              process.read(reinterpret_cast<const uint32_t*>(word)) ==
                  static_cast<uint32_t>(expected));
    default:
      return asleep.call == kFutexWaitv || asleep.call == kFutexWait;
  }
}

// glibc sleeps on the id in the thread's descriptor. The kernel does not say where that is, but it
// does for the robust list, whose head comes a few words later.
bool is_join(const Sleeper& asleep, pid_t tid) {
  constexpr uintptr_t kFewWords = 64;
  return robust_list_of(tid) - asleep.arguments[0] <= kFewWords;
}

}  // namespace mw::dump
