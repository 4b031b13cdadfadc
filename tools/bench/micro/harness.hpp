// Runs one shape of locking on a team of threads, and reports it through Google Benchmark.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace mw::bench {

using Clock = std::chrono::steady_clock;

// Two lines, because x86 prefetches them in pairs.
inline constexpr size_t kCacheLine = 128;

// One xorshift step: the unit of work, about six cycles that cannot overlap with the next.
constexpr uint64_t scramble(uint64_t value) {
  value ^= value << 13;
  value ^= value >> 7;
  return value ^ (value << 17);
}

inline void work(uint64_t& value, int steps) {
  uint64_t result = value;
  benchmark::DoNotOptimize(result);  // Keeps the work on its side of a lock operation.
  for (int i = 0; i < steps; ++i) {
    result = scramble(result);
  }
  benchmark::DoNotOptimize(result);
  value = result;
}

// One thread's view of a run.
class alignas(kCacheLine) Worker {
 public:
  Worker(int index, bool time_waits, const std::atomic<bool>& stop)
      : index_(index), time_waits_(time_waits), stop_(&stop), random_(scramble(index + 12345)) {}

  int index() const { return index_; }
  // True once more after the time is up, so that even the shortest run has a result.
  bool running() {
    return !stop_->load(std::memory_order_relaxed) || !std::exchange(has_seen_stop_, true);
  }
  uint64_t random() { return random_ = scramble(random_); }
  void think(int steps) { work(random_, steps); }
  Clock::duration longest_wait() const { return longest_wait_; }

  // Calls `block`. Two clock reads cost more than a lock, so only a pass of its own times it.
  template <class Block>
  [[gnu::always_inline]] void wait_for(Block block) {
    if (!time_waits_) [[likely]] {
      block();
      return;
    }
    const auto start = Clock::now();
    block();
    longest_wait_ = std::max(longest_wait_, Clock::now() - start);
  }

  template <class Mutex>
  [[gnu::always_inline]] void lock(Mutex& mutex) {
    wait_for([&] { mutex.lock(); });
  }

 private:
  int index_;
  bool time_waits_;
  bool has_seen_stop_ = false;
  const std::atomic<bool>* stop_;
  uint64_t random_;
  Clock::duration longest_wait_{};
};

struct Settings {
  int threads = 2;
  double seconds = 1;
  bool time_waits = false;
};

class Run {
 public:
  Run(benchmark::State& state, const Settings& settings) : state_(state), settings_(settings) {}

  benchmark::State& state() { return state_; }
  int threads() const { return settings_.threads; }

  // Runs `body` on every thread until the time is up. Each returns the operations that it
  // completed, and this returns their sum.
  uint64_t on_team(const std::function<uint64_t(Worker&)>& body);

  // Runs `loop`, which iterates over state(), while all the other threads sleep.
  void alone(const std::function<void()>& loop);

  // Ends the process if the lock let a wrong result through.
  static void check(bool holds, const char* what);

 private:
  benchmark::State& state_;
  Settings settings_;
};

struct Shape {
  void (*run)(Run&);
  enum class Kind : uint8_t { alone, team, pairs } kind = Kind::team;
};

// A shape whose `run` is null needs something that this lock does not offer.
using Shapes = std::map<std::string, Shape>;

int run_command(int argc, char** argv, const Shapes& shapes);

}  // namespace mw::bench
