// The classic litmus tests, on the simulation's memory. Each asks whether one outcome can come
// about, and the answer must be that of C++.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <utility>
#include <vector>

#include "futex/futex.hpp"
#include "futex/safepoint.hpp"
#include "tests/explorer/world.hpp"

namespace mw::test {
namespace {

constexpr int kRounds = 5000;
constexpr int kRoundsPerMachine = 100;  // Some refuse membarrier.
constexpr auto kSeqCst = std::memory_order_seq_cst;

struct Orders {
  const char* name;
  std::memory_order load;
  std::memory_order store;
  std::memory_order update;
};

constexpr std::array<Orders, 3> kOrders{{
    {"relaxed", kRelaxed, kRelaxed, kRelaxed},
    {"acquire and release", kAcquire, kRelease, std::memory_order_acq_rel},
    {"sequentially consistent", kSeqCst, kSeqCst, kSeqCst},
}};

Orders g_orders;

struct State {
  uint64_t x, y, z;
  alignas(uint64_t) uint32_t halves[2];
  uint64_t r[4];  // What the threads have read.
  Safepoint safepoint;

  uint64_t& whole() { return *reinterpret_cast<uint64_t*>(halves); }
};

template <class T>
T load(T& variable) {
  return shared(variable).load(g_orders.load);
}

template <class T>
void store(T& variable, std::type_identity_t<T> value) {
  shared(variable).store(value, g_orders.store);
}

uint64_t increment(uint64_t& variable) { return shared(variable).fetch_add(1, g_orders.update); }

// The weakest orders under which the outcome cannot come about.
enum class Forbidden : uint8_t { always, by_acquire_and_release, by_sequential_consistency, never };

struct Test {
  const char* name;
  Forbidden forbidden;
  std::vector<void (*)(State&)> threads;
  bool (*outcome)(State&);
};

#define THREAD(...) [](State& s) { __VA_ARGS__; }
#define OUTCOME(condition) [](State& s) { return condition; }

// Only by chance does a signal come in time. Otherwise the handshake falls back on the fence.
void shake_hands_by_signal(State& s) {
  while (shared(s.z).load() == 0) {
    world::dawdle();
  }
  store(s.y, 1);
  const auto how = s.safepoint.handshake(SIGURG);
  if (!how) {
    fence_all_threads_somehow();
  }
  s.r[1] = load(s.x);
  s.r[2] = how == Handshake::by_signal ? 1 : 0;
}

void await_handshake(State& s) {
  s.safepoint.attach();
  s.safepoint.answer_signals();
  shared(s.z).store(1);
  store(s.x, 1);
  s.r[0] = load(s.y);
  for (int steps = 0; steps < 64; ++steps) {
    load(s.z);
  }
}

using enum Forbidden;

// clang-format off
const Test kTests[] = {
    {"MP", by_acquire_and_release,
     {THREAD(store(s.x, 1), store(s.y, 1)),
      THREAD(s.r[0] = load(s.y), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 0)},
    {"SB", by_sequential_consistency,
     {THREAD(store(s.x, 1), s.r[0] = load(s.y)),
      THREAD(store(s.y, 1), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 0 && s.r[1] == 0)},
    {"LB", by_acquire_and_release,
     {THREAD(s.r[0] = load(s.x), store(s.y, 1)),
      THREAD(s.r[1] = load(s.y), store(s.x, 1))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 1)},
    {"LB, with an acquire and a release on one side only", by_acquire_and_release,
     {THREAD(s.r[0] = load(s.x), store(s.y, 1)),
      THREAD(s.r[1] = shared(s.y).load(kAcquire), shared(s.x).store(1, kRelease))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 1)},
    {"LB, where the load would prevent the store", always,
     {THREAD(s.r[0] = load(s.x); if (s.r[0] == 0) { store(s.y, 1); }),
      THREAD(store(s.x, s.r[1] = load(s.y)))},
     OUTCOME(s.r[0] == 1)},
    {"IRIW", by_sequential_consistency,
     {THREAD(store(s.x, 1)),
      THREAD(store(s.y, 1)),
      THREAD(s.r[0] = load(s.x), s.r[1] = load(s.y)),
      THREAD(s.r[2] = load(s.y), s.r[3] = load(s.x))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 0 && s.r[2] == 1 && s.r[3] == 0)},
    {"2+2W", by_sequential_consistency,
     {THREAD(store(s.x, 1), store(s.y, 2)),
      THREAD(store(s.y, 1), store(s.x, 2))},
     OUTCOME(s.x == 1 && s.y == 1)},
    {"CoRR", always,
     {THREAD(store(s.x, 1)),
      THREAD(s.r[0] = load(s.x), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 0)},
    {"CoRW", always,
     {THREAD(store(s.x, 1)),
      THREAD(s.r[0] = load(s.x), store(s.x, 2))},
     OUTCOME(s.r[0] == 1 && s.x == 1)},
    {"WRC", by_acquire_and_release,
     {THREAD(store(s.x, 1)),
      THREAD(s.r[0] = load(s.x), store(s.y, 1)),
      THREAD(s.r[1] = load(s.y), s.r[2] = load(s.x))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 1 && s.r[2] == 0)},
    {"R", by_sequential_consistency,
     {THREAD(store(s.x, 1), store(s.y, 1)),
      THREAD(store(s.y, 2), s.r[0] = load(s.x))},
     OUTCOME(s.y == 2 && s.r[0] == 0)},
    {"S", by_acquire_and_release,
     {THREAD(store(s.x, 2), store(s.y, 1)),
      THREAD(s.r[0] = load(s.y), store(s.x, 1))},
     OUTCOME(s.r[0] == 1 && s.x == 2)},
    {"SB of three threads", by_sequential_consistency,
     {THREAD(store(s.x, 1), s.r[0] = load(s.y)),
      THREAD(store(s.y, 1), s.r[1] = load(s.z)),
      THREAD(store(s.z, 1), s.r[2] = load(s.x))},
     OUTCOME(s.r[0] == 0 && s.r[1] == 0 && s.r[2] == 0)},
    {"lost increment", always,
     {THREAD(increment(s.x)),
      THREAD(increment(s.x)),
      THREAD(store(s.x, 10))},
     OUTCOME(s.x < 10)},
    {"MP through a release sequence", by_acquire_and_release,
     {THREAD(store(s.x, 1), store(s.y, 10)),
      THREAD(shared(s.y).fetch_add(1, kRelaxed)),
      THREAD(s.r[0] = load(s.y), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 11 && s.r[1] == 0)},
    {"MP through a later store of the same thread", by_acquire_and_release,
     {THREAD(store(s.x, 1), store(s.y, 1), shared(s.y).store(2, kRelaxed)),
      THREAD(s.r[0] = load(s.y), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 2 && s.r[1] == 0)},
    // On AArch64 a read-modify-write by a load-exclusive and a store-exclusive is no fence.
    {"MP, an increment and then a relaxed store", never,
     {THREAD(increment(s.x), shared(s.y).store(1, kRelaxed)),
      THREAD(s.r[0] = load(s.y), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 0)},
    {"SB, increments and then relaxed loads", never,
     {THREAD(increment(s.x), s.r[0] = shared(s.y).load(kRelaxed)),
      THREAD(increment(s.y), s.r[1] = shared(s.x).load(kRelaxed))},
     OUTCOME(s.r[0] == 0 && s.r[1] == 0)},
    {"SB, with a CAS that fails", never,
     {THREAD(increment(s.x), s.r[0] = mw_internal_cas(&s.y, 1, 2) ? 1 : 0),
      THREAD(increment(s.y), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 0 && s.r[1] == 0)},
    {"MP in the halves of a word", by_acquire_and_release,
     {THREAD(store(s.halves[0], 1), store(s.halves[1], 1)),
      THREAD(s.r[0] = load(s.halves[1]), s.r[1] = load(s.halves[0]))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 0)},
    {"CoRR, a word and then its half", always,
     {THREAD(store(s.halves[1], 1)),
      THREAD(s.r[0] = load(s.whole()), s.r[1] = load(s.halves[1]))},
     OUTCOME(s.r[0] != 0 && s.r[1] == 0)},
    {"torn word", always,
     {THREAD(store(s.whole(), UINT64_MAX)),
      THREAD(s.r[0] = load(s.whole()))},
     OUTCOME(s.r[0] != 0 && s.r[0] != UINT64_MAX)},
    {"MP through a futex", never,
     {THREAD(store(s.x, 1), s.r[0] = futex::wake(s.halves) ? 1 : 0),
      THREAD(futex::wait_for(s.halves, 0, kMillisecond), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 1 && s.r[1] == 0)},
    {"SB with membarrier", always,
     {THREAD(store(s.x, 1), s.r[0] = load(s.y)),
      THREAD(store(s.y, 1), fence_all_threads_somehow(), s.r[1] = load(s.x))},
     OUTCOME(s.r[0] == 0 && s.r[1] == 0)},
    {"SB with a third thread's membarrier", by_sequential_consistency,
     {THREAD(store(s.x, 1), s.r[0] = load(s.y)),
      THREAD(store(s.y, 1), s.r[1] = load(s.x)),
      [](State&) { fence_all_threads_somehow(); }},
     OUTCOME(s.r[0] == 0 && s.r[1] == 0)},
    {"SB with a signal", always,
     {await_handshake, shake_hands_by_signal},
     OUTCOME(s.r[0] == 0 && s.r[1] == 0)},
    {"a signal is answered", never,
     {await_handshake, shake_hands_by_signal},
     OUTCOME(s.r[2] == 1)},
};
// clang-format on

const Test* g_test;

// A round with a promise ends in a copy of the process.
int& g_outcomes = *static_cast<int*>(
    mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));

void play_once() {
  auto& state = *static_cast<State*>(world::allocate(sizeof(State)));
  std::vector<world::ThreadName> threads;
  threads.reserve(g_test->threads.size());
  for (const auto thread : g_test->threads) {
    threads.push_back(world::spawn([&state, thread] { thread(state); }));
  }
  std::ranges::for_each(threads, world::join);
  g_outcomes += g_test->outcome(state) ? 1 : 0;
}

bool has_known_answer(const Test& test, size_t strength) {
  g_test = &test;
  g_orders = kOrders[strength];
  g_outcomes = 0;
  for (int round = 0; round < kRounds && g_outcomes == 0; ++round) {
    if (round % kRoundsPerMachine == 0) {
      world::seed(round);
    }
    world::play(play_once);
  }
  const bool right = (g_outcomes != 0) == (strength < static_cast<size_t>(test.forbidden));
  std::printf("%s, %s: %s%s\n", test.name, g_orders.name, g_outcomes != 0 ? "seen" : "never seen",
              right ? "" : ", which is WRONG");
  return right;
}

}  // namespace
}  // namespace mw::test

int main() {
  using namespace mw::test;
  bool all_right = true;
  for (const Test& test : kTests) {
    for (size_t strength = 0; strength < kOrders.size(); ++strength) {
      all_right &= has_known_answer(test, strength);
    }
  }
  return all_right ? 0 : 1;
}
