#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "tests/explorer/arena.hpp"
#include "tests/explorer/kernel.hpp"
#include "tests/explorer/memory.hpp"
#include "tests/explorer/promise.hpp"
#include "tests/explorer/trace.hpp"
#include "tests/explorer/world.hpp"

namespace mw::world {
namespace {

bool g_tracing = false;

}  // namespace

void seed(uint64_t seed) {
  sim::seed_choices(seed);
  sim::boot();
  for (const int crash : {SIGSEGV, SIGBUS, SIGILL, SIGABRT}) {
    std::signal(crash, [](int signal) { fail(strsignal(signal)); });
  }
}

void play(void (*scenario)()) {
  sim::reset_arena();
  sim::reset_memory();
  sim::reset_promises();
  sim::clear_trace();
  sim::run_round(scenario);
  sim::end_speculation();
}

ThreadName spawn(std::function<void()> body) {
  const sim::Thread& thread = sim::start_thread(std::move(body));
  sim::order_threads(*sim::g_running, thread);
  return thread.index;
}

void join(ThreadName name) {
  const sim::Thread& thread = sim::threads()[name];
  while (thread.state != sim::Thread::State::ended) {
    sim::sleep({.channel = &thread});
  }
  sim::order_threads(thread, *sim::g_running);
}

void cancel(ThreadName name) {
  sim::switch_point(__builtin_return_address(0));
  sim::Thread& thread = sim::threads()[name];
  thread.task.cancelled = true;
  sim::interrupt(thread);
}

// Some holds are long enough for waiters to park, and to be due a hand-off.
void dawdle() {
  sim::switch_point(__builtin_return_address(0));
  if (sim::one_in(4)) {
    sim::sleep({.until = sim::now() + (kMicrosecond << choose(13))});
  }
}

timespec deadline_soon(clockid_t clock) {
  return sim::to_timespec(sim::read_clock(clock) + choose(kMicrosecond << choose(14)));
}

void* allocate(size_t size) { return sim::allocate_for_round(size); }

void release(void* memory, size_t size) { sim::forbid(memory, size, __builtin_return_address(0)); }

void fail(const std::string& why) {
  sim::discard_speculation();
  if (g_tracing) {
    sim::print_trace();
  }
  std::printf("%s\n", why.c_str());
  std::fflush(stdout);
  _exit(1);
}

void trace_failures() { g_tracing = true; }

}  // namespace mw::world
