#include "tests/counting/machine.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <set>
#include <utility>

#include "futex/numa.hpp"
#include "futex/sandbox.hpp"
#include "tests/explorer/fiber.hpp"

namespace mw::counting {

Counts g_counts;

namespace {

constexpr Nanos kUptime = 1000'000 * kMillisecond;  // The runtime's time budgets are full by then.
constexpr size_t kStackSize = size_t{64} * 1024;

struct Cpu {
  Nanos time = kUptime;  // While its thread sleeps, the deadline.
  bool woken = false;
  bool spins = false;
  const void* last_pause = nullptr;
  sim::Fiber fiber;
};

std::array<Cpu, kMaxCpus> g_cpus;
alignas(kCacheLine) char g_stacks[kMaxCpus][kStackSize];
sim::Fiber g_outside;
const std::function<void()>* g_body;
int g_threads;
int g_nodes = 1;

int g_running = -1;
std::set<std::pair<Nanos, int>> g_agenda;  // Every other thread that has not ended, earliest first.
int g_arrived = 0;
int g_spinners = 0;
int g_last_owner = -1;

Cpu& self() { return g_cpus[g_running]; }

void run_earliest(sim::Fiber& from) {
  if (g_agenda.empty()) {
    g_running = -1;
    from.switch_to(g_outside);
  }
  const auto [time, cpu] = g_agenda.extract(g_agenda.begin()).value();
  if (time == kNever) {
    fail("every thread is asleep for good");
  }
  g_running = cpu;
  from.switch_to(self().fiber);
}

}  // namespace

void run_threads(int cpus, int nodes, const std::function<void()>& body) {
  g_body = &body;
  g_threads = cpus;
  g_nodes = nodes;
  lift_confinement();
  g_topology = nodes > 1 ? Topology::several_nodes : Topology::one_node;
  for (int cpu = 0; cpu < cpus; ++cpu) {
    g_cpus[cpu].fiber.prepare(g_stacks[cpu], [] {
      (*g_body)();
      run_earliest(self().fiber);
    });
    g_agenda.emplace(g_cpus[cpu].time, cpu);
  }
  run_earliest(g_outside);
}

bool is_running() { return g_running >= 0; }
int own_cpu() { return g_running; }
int node_of(int cpu) { return cpu % g_nodes; }
Nanos now() { return is_running() ? self().time : 0; }

void work(Nanos duration) { self().time += duration; }

void catch_up(Nanos lead) {
  if (!g_agenda.empty() && g_agenda.begin()->first + lead < now()) {
    g_agenda.emplace(now(), g_running);
    run_earliest(self().fiber);
  }
}

void meet() {
  catch_up();
  if (++g_arrived < g_threads) {
    sleep_until(kNever);
    return;
  }
  g_arrived = 0;
  for (int cpu = 0; cpu < g_threads; ++cpu) {
    wake(cpu, now());
  }
}

bool sleep_until(Nanos time) {
  stop_spinning();
  self().time = std::max(time, now());
  self().woken = false;
  g_agenda.emplace(now(), g_running);
  run_earliest(self().fiber);
  return self().woken;
}

void wake(int cpu, Nanos time) {
  if (g_agenda.erase({g_cpus[cpu].time, cpu}) != 0) {
    g_cpus[cpu].time = time;
    g_cpus[cpu].woken = true;
    g_agenda.emplace(time, cpu);
  }
}

void note_pause(const void* site) {
  if (std::exchange(self().last_pause, site) == site && !self().spins) {
    catch_up();
    self().spins = true;
    ++g_spinners;
  }
  g_counts.most_spinners = std::max(g_counts.most_spinners, g_spinners);
}

void stop_spinning() {
  g_spinners -= std::exchange(self().spins, false) ? 1 : 0;
  self().last_pause = nullptr;
}

void note_acquisition(bool exclusive) {
  stop_spinning();
  ++g_counts.acquisitions;
  g_counts.served.set(g_running);
  if (const int last = exclusive ? std::exchange(g_last_owner, g_running) : -1;
      last >= 0 && last != g_running) {
    ++g_counts.owner_changes;
    g_counts.owner_changes_between_nodes += node_of(last) != node_of(g_running) ? 1 : 0;
  }
}

bool is_private(const void* address) {
  const auto contains = [address](std::span<char> memory) {
    return address >= memory.data() && address < memory.data() + memory.size();
  };
  return address == &errno || contains(g_stacks[g_running]) || contains(sim::thread_locals());
}

void* allocate(size_t size) {
  constexpr size_t kSize = size_t{16} << 20;
  constexpr uintptr_t kAddress = uintptr_t{1} << 36;  // The runtime hashes the addresses of locks.
  static void* const arena = mmap(reinterpret_cast<void*>(kAddress), kSize, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  static size_t used = 0;
  const size_t start =
      std::exchange(used, used + (size + kCacheLine - 1) / kCacheLine * kCacheLine);
  if (arena == MAP_FAILED || used > kSize) {
    fail("the machine has no memory left");
  }
  return static_cast<char*>(arena) + start;
}

void fail(const char* why) {
  std::fprintf(stderr, "%s\n", why);
  _exit(1);
}

}  // namespace mw::counting
