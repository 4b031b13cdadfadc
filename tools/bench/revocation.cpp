// How long a thread takes to get an idle monitor that is biased to another, by each kind of
// handshake, while the owner runs or sleeps. It takes Google Benchmark's flags.
#include <benchmark/benchmark.h>
#include <markword/markword.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace {

uint64_t count_of(const char* counter) {
  uint64_t value = 0;
  mw_get_counter(counter, &value);
  return value;
}

void take_over(benchmark::State& state, const char* handshake, bool owner_runs) {
  enum Turn : uint8_t { owner, revoker, nobody };
  mw_set_option("bias_after", "0");
  mw_set_option("revocation", handshake);
  mw_monitor_t monitor = MW_MONITOR_INIT;
  std::atomic<Turn> turn = owner;
  const std::jthread owning([&] {
    while (turn == owner) {
      mw_destroy(&monitor);  // Only a first use is sure of its bias.
      mw_enter(&monitor);
      mw_exit(&monitor);
      for (turn = revoker; turn == revoker;) {
        if (!owner_runs) {
          std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
      }
    }
  });
  const auto await_owner = [&] {
    while (turn != revoker) {
    }
    std::this_thread::sleep_for(std::chrono::microseconds(10));  // For it to fall asleep.
  };

  const uint64_t signals_before = count_of("signal_revocations");
  for ([[maybe_unused]] auto iteration : state) {
    await_owner();
    if (mw_state(&monitor) != MW_BIASED) {
      state.SkipWithError("the monitor got no bias");
      break;
    }
    const auto start = std::chrono::steady_clock::now();
    mw_enter(&monitor);
    state.SetIterationTime(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    mw_exit(&monitor);
    turn = owner;
  }
  await_owner();
  turn = nobody;
  state.counters["by_signal"] = {
      static_cast<double>(count_of("signal_revocations") - signals_before),
      benchmark::Counter::kAvgIterations};
}

constexpr int kRevocations = 1000;

BENCHMARK_CAPTURE(take_over, fence_running, "fence", true)
    ->UseManualTime()
    ->Iterations(kRevocations);
BENCHMARK_CAPTURE(take_over, signal_running, "signal", true)
    ->UseManualTime()
    ->Iterations(kRevocations);
BENCHMARK_CAPTURE(take_over, fence_asleep, "fence", false)
    ->UseManualTime()
    ->Iterations(kRevocations);
BENCHMARK_CAPTURE(take_over, signal_asleep, "signal", false)
    ->UseManualTime()
    ->Iterations(kRevocations);

}  // namespace

BENCHMARK_MAIN();
