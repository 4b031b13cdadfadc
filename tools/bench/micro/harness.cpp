#include "harness.hpp"

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <latch>
#include <numeric>
#include <thread>

namespace mw::bench {
namespace {

constexpr int kNotOffered = 77;

// Jain's index: 1 when all shares are equal, and 1/n when one thread gets everything.
double fairness(const std::vector<uint64_t>& shares) {
  double sum = 0;
  double squares = 0;
  for (const double share : shares) {
    sum += share;
    squares += share * share;
  }
  return sum * sum / (static_cast<double>(shares.size()) * squares);
}

double longest_wait_seconds(const std::vector<Worker>& workers) {
  const auto longest = std::ranges::max_element(workers, {}, &Worker::longest_wait);
  return std::chrono::duration<double>(longest->longest_wait()).count();
}

void measure(const std::string& name, const Shape& shape, const Settings& settings) {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns it.
  auto* entry = benchmark::RegisterBenchmark(name.c_str(), [&](benchmark::State& state) {
    Run run(state, settings);
    shape.run(run);
  });
  entry->UseRealTime()->MeasureProcessCPUTime();
  if (shape.kind == Shape::Kind::alone) {
    entry->MinTime(settings.seconds / 2);  // Finding the iteration count takes the other half.
  } else {
    // The library gives every thread the same number of iterations, which would hide unfairness.
    entry->Iterations(1);
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace

uint64_t Run::on_team(const std::function<uint64_t(Worker&)>& body) {
  struct alignas(kCacheLine) {
    std::atomic<bool> raised{false};
  } stop;
  std::latch ready(threads());
  std::latch go(1);
  std::vector<uint64_t> shares(threads());
  std::vector<Worker> workers;
  std::vector<std::jthread> team;
  workers.reserve(threads());
  team.reserve(threads());
  for (int i = 0; i < threads(); ++i) {
    team.emplace_back([&, &worker = workers.emplace_back(i, settings_.time_waits, stop.raised)] {
      ready.count_down();
      go.wait();
      shares[worker.index()] = body(worker);
    });
  }
  ready.wait();
  while (state_.KeepRunning()) {
    go.count_down();
    std::this_thread::sleep_for(std::chrono::duration<double>(settings_.seconds));
    stop.raised = true;
    team.clear();
  }

  const uint64_t operations = std::reduce(shares.begin(), shares.end());
  state_.SetItemsProcessed(static_cast<int64_t>(operations));
  state_.counters["fairness"] = fairness(shares);
  if (settings_.time_waits) {
    state_.counters["longest_wait"] = longest_wait_seconds(workers);
  }
  return operations;
}

void Run::alone(const std::function<void()>& loop) {
  std::latch done(1);
  std::vector<std::jthread> sleepers(threads() - 1);
  for (auto& sleeper : sleepers) {
    sleeper = std::jthread([&] { done.wait(); });
  }
  loop();
  done.count_down();
  state_.SetItemsProcessed(state_.iterations());
}

void Run::check(bool holds, const char* what) {
  if (!holds) {
    std::cerr << "wrong result: " << what << '\n';
    std::_Exit(1);
  }
}

int run_command(int argc, char** argv, const Shapes& shapes) {
  std::string name;
  Settings settings;
  CLI::App app("Measures one shape of locking. Also takes Google Benchmark's --benchmark_* flags.");
  app.option_defaults()->always_capture_default();
  app.add_option("shape", name)->required()->transform(CLI::IsMember(shapes, CLI::ignore_case));
  app.add_option("-t,--threads", settings.threads)->check(CLI::Range(1, 10'000));
  app.add_option("-s,--seconds", settings.seconds)->check(CLI::Range(0.001, 86'400.0));
  app.add_flag("-w,--waits", settings.time_waits, "Time every wait, which lowers the throughput");
  if (argc < 2 || std::string_view(argv[1]) != "--help") {  // The library would answer it.
    benchmark::Initialize(&argc, argv);
  }
  CLI11_PARSE(app, argc, argv);

  const Shape& shape = shapes.at(name);
  if (shape.run == nullptr) {
    std::cerr << "this lock does not offer what " << name << " needs\n";
    return kNotOffered;
  }
  if (shape.kind == Shape::Kind::pairs && settings.threads % 2 != 0) {
    std::cerr << name << " needs an even number of threads\n";
    return 2;
  }
  measure(name, shape, settings);
  return 0;
}

}  // namespace mw::bench
