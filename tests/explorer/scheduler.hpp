// Simulated threads, as fibers of one real thread, and the seeded choice of which runs next.
#pragma once

#include <pthread.h>

#include <functional>
#include <span>
#include <vector>

#include "arch/port.hpp"
#include "tests/explorer/fiber.hpp"

namespace mw::sim {

inline constexpr int kMaxThreads = 8;  // In one round.
inline constexpr Nanos kNever = UINT64_MAX;

enum class Wake : uint8_t { woken, timed_out, interrupted };

struct Sleep {
  const void* channel = nullptr;
  uint32_t bits = UINT32_MAX;
  Nanos until = kNever;
};

// What the kernel and libc keep for a thread.
struct Task {
  pid_t tid = 0;
  void (*pending_handler)(int) = nullptr;
  bool blocks_signals = false;
  bool cancelled = false;
  bool cancels_at_once = false;
  _pthread_cleanup_buffer* cleanups = nullptr;
};

struct Thread {
  enum class State : uint8_t { runnable, asleep, ended };

  int index;
  State state;
  int64_t priority;
  Sleep sleep;
  uint64_t asleep_since;
  Wake wake;
  Task task;
  std::function<void()> body;
  Fiber fiber;
};

// Null outside a round, where every access and call is passed straight on.
extern Thread* g_running;

// This round's, in the order of their creation.
std::span<Thread> threads();

Nanos now();
void pass_time(Nanos duration);

void seed_choices(uint64_t seed);
bool one_in(uint32_t odds);

void run_round(void (*first_thread)());
Thread& start_thread(std::function<void()> body);
[[noreturn]] void end_thread();

// For a forked child. The caller gets a new id, and the others stop where they are.
void keep_only_running_thread();

// Other threads, and the caller's signal handler, may run before this returns. `site` is the
// address of the code that is about to act.
void switch_point(const void* site);

// Every other runnable thread goes first.
void give_way();

Wake sleep(Sleep sleep);
void interrupt(Thread& thread);

// Wakes those that have slept longest.
int wake(const void* channel, int count, uint32_t bits = UINT32_MAX);

}  // namespace mw::sim
