/* Runs a thread one instruction at a time, with a signal handler between each two. */
#pragma once

#include <linux/futex.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "blocking.h"

/* Is told whether the next instruction sleeps or yields. Returns false to end the stepping. */
typedef bool (*step_visitor)(bool gives_up_cpu);

#ifdef __x86_64__

enum { TRAP_FLAG = 0x100 };

static step_visitor visit_step;

static inline bool is_about_to_give_up_cpu(const greg_t* registers) {
  const unsigned char* code = (const unsigned char*)registers[REG_RIP];
  const long call = code[0] == 0x0f && code[1] == 0x05 ? registers[REG_RAX] : -1;
  const int operation = (int)registers[REG_RSI] & FUTEX_CMD_MASK;
  return call == SYS_sched_yield ||
         (call == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET));
}

static inline void on_step(int signo, siginfo_t* info, void* context) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  const int saved = errno;
  const bool goes_on = visit_step(info->si_code > 0 && is_about_to_give_up_cpu(registers));
  registers[REG_EFL] = goes_on ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
  errno = saved;
  (void)signo;
}

/* The first visit is wherever the thread is now. */
static inline void step_through(pthread_t thread, step_visitor visit) {
  const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_RESTART};
  visit_step = visit;
  OK(sigaction(SIGTRAP, &action, NULL));
  OK(pthread_kill(thread, SIGTRAP));
}

#else

static inline void step_through(pthread_t thread, step_visitor visit) {
  (void)thread;
  (void)visit;
  skip("only x86-64 lets a program step through itself");
}

#endif
