#include "tests/explorer/scheduler.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "tests/explorer/promise.hpp"
#include "tests/explorer/trace.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {

Thread* g_running = nullptr;

namespace {

constexpr uint64_t kMostSteps = 2'000'000;  // A round takes a few thousand.
constexpr uint64_t kTimeSlice = 1000;       // In steps.
constexpr size_t kStackSize = size_t{128} * 1024;

// The runnable thread of the highest priority runs. Strategies differ in when priorities change.
enum class Strategy : uint8_t {
  shuffle,      // Often, to anything: finds races that need many switches.
  demote,       // Seldom, to the lowest, as in PCT: finds those that need a long pause.
  demote_sites  // The same at a few places in the code, so that a rare path gets its share.
};

struct Round {
  Strategy strategy;
  uint32_t odds;
  uint64_t salt;
  Nanos step_length;
  bool spurious_wakes;
  uint64_t steps = 0;
  uint64_t slice_began = 0;
  int64_t lowest_priority = 0;
  size_t thread_count = 0;
};

std::mt19937_64 g_random;
Round g_round;
Nanos g_now = 0;
pid_t g_last_tid = 0;
std::array<Thread, kMaxThreads> g_fibers;

// Apart from the program's variables, and never freed: a forked child exits on one of them.
auto* const g_stacks = new std::array<char, kStackSize>[kMaxThreads];

Fiber g_outside;

// A store is never promised from beyond a system call.
void discard_if_alone() {
  if (runs_alone()) {
    discard_speculation();
  }
}

void switch_to(Thread* next) {
  discard_if_alone();
  Thread* previous = std::exchange(g_running, next);
  if (previous == next) {
    return;
  }
  g_round.slice_began = g_round.steps;
  (previous != nullptr ? previous->fiber : g_outside)
      .switch_to(next != nullptr ? next->fiber : g_outside);
}

void rouse(Thread& thread, Wake why) {
  thread.state = Thread::State::runnable;
  thread.wake = why;
}

// Null once every thread has ended. If all sleep, the clock jumps to the first deadline.
Thread* next_to_run() {
  for (;;) {
    Thread* best = nullptr;
    Thread* sleeper = nullptr;
    for (Thread& thread : threads()) {
      if (thread.state == Thread::State::asleep && thread.sleep.until <= g_now) {
        rouse(thread, Wake::timed_out);
      }
      if (thread.state == Thread::State::runnable) {
        best = best == nullptr || thread.priority > best->priority ? &thread : best;
      } else if (thread.state == Thread::State::asleep) {
        sleeper =
            sleeper == nullptr || thread.sleep.until < sleeper->sleep.until ? &thread : sleeper;
      }
    }
    if (best != nullptr || sleeper == nullptr) {
      return best;
    }
    if (sleeper->sleep.until == kNever) {
      world::fail("every thread is asleep for good: a wake-up was lost");
    }
    pass_time(sleeper->sleep.until - g_now);
  }
}

Thread& any_thread() { return threads()[world::choose(threads().size())]; }

int64_t any_priority() { return 1 + world::choose(1U << 20); }

bool is_chosen_site(const void* site) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  uint64_t mixed = (offset_in_program(site) ^ g_round.salt) * kOddMultiplier;
  mixed = (mixed ^ mixed >> 32) * kOddMultiplier;
  return (mixed >> 32) % g_round.odds == 0;
}

void change_priorities(const void* site) {
  bool demote = g_round.steps - g_round.slice_began > kTimeSlice;
  switch (g_round.strategy) {
    case Strategy::shuffle:
      if (one_in(g_round.odds)) {
        any_thread().priority = any_priority();
      }
      break;
    case Strategy::demote:
      demote = demote || one_in(g_round.odds);
      break;
    case Strategy::demote_sites:
      demote = demote || (is_chosen_site(site) && !one_in(4));
      break;
  }
  if (demote) {
    g_running->priority = --g_round.lowest_priority;
  }
}

void run_pending_handler() {
  Task& task = g_running->task;
  if (task.pending_handler != nullptr && !task.blocks_signals) {
    task.blocks_signals = true;
    std::exchange(task.pending_handler, nullptr)(0);
    task.blocks_signals = false;
  }
}

Round any_round() {
  const auto strategy = static_cast<Strategy>(world::choose(3));
  return {.strategy = strategy,
          .odds = (strategy == Strategy::shuffle ? 1U : 8U) << world::choose(5),
          .salt = g_random(),
          .step_length = Nanos{20} << 2 * world::choose(6),
          .spurious_wakes = one_in(4)};
}

}  // namespace

std::span<Thread> threads() { return {g_fibers.data(), g_round.thread_count}; }

Nanos now() { return g_now; }

void pass_time(Nanos duration) { g_now += duration; }

bool one_in(uint32_t odds) { return world::choose(odds) == 0; }

void run_round(void (*first_thread)()) {
  g_round = any_round();
  g_now += 1000 * kMillisecond;  // The runtime's time budgets fill up again.
  switch_to(&start_thread(first_thread));
}

Thread& start_thread(std::function<void()> body) {
  if (g_round.thread_count == kMaxThreads) {
    world::fail("the scenario has too many threads");
  }
  Thread& thread = g_fibers[g_round.thread_count];
  thread.index = static_cast<int>(g_round.thread_count++);
  thread.state = Thread::State::runnable;
  thread.priority = any_priority();
  thread.task = {};
  thread.task.tid = ++g_last_tid;
  thread.body = std::move(body);
  thread.fiber.prepare(g_stacks[thread.index], [] {
    g_running->body();
    end_thread();
  });
  return thread;
}

void end_thread() {
  g_running->state = Thread::State::ended;
  wake(g_running, kMaxThreads);
  switch_to(next_to_run());
  __builtin_unreachable();
}

void keep_only_running_thread() {
  for (Thread& thread : threads()) {
    thread.state = &thread == g_running ? Thread::State::runnable : Thread::State::ended;
    thread.task.tid = &thread == g_running ? ++g_last_tid : 0;
    thread.task.pending_handler = nullptr;
  }
}

void switch_point(const void* site) {
  discard_if_alone();
  if (++g_round.steps > kMostSteps) {
    world::fail("the threads run for ever without finishing");
  }
  pass_time(g_round.step_length);
  if (g_round.spurious_wakes && one_in(64)) {
    interrupt(any_thread());
  }
  change_priorities(site);
  switch_to(next_to_run());
  run_pending_handler();
}

void give_way() {
  g_running->priority = --g_round.lowest_priority;
  switch_to(next_to_run());
}

Wake sleep(Sleep sleep) {
  g_running->state = Thread::State::asleep;
  g_running->sleep = sleep;
  g_running->asleep_since = g_round.steps;
  switch_to(next_to_run());
  run_pending_handler();
  return g_running->wake;
}

void interrupt(Thread& thread) {
  if (thread.state == Thread::State::asleep) {
    rouse(thread, Wake::interrupted);
  }
}

int wake(const void* channel, int count, uint32_t bits) {
  int woken = 0;
  for (; woken < count; ++woken) {
    Thread* first = nullptr;
    for (Thread& thread : threads()) {
      if (thread.state == Thread::State::asleep && thread.sleep.channel == channel &&
          (thread.sleep.bits & bits) != 0 &&
          (first == nullptr || thread.asleep_since < first->asleep_since)) {
        first = &thread;
      }
    }
    if (first == nullptr) {
      break;
    }
    rouse(*first, Wake::woken);
    if (one_in(2)) {
      first->priority = any_priority();
    }
  }
  return woken;
}

void seed_choices(uint64_t seed) { g_random.seed(seed); }

}  // namespace mw::sim

uint32_t mw::world::choose(uint32_t bound) { return (sim::g_random() >> 32) * bound >> 32; }
