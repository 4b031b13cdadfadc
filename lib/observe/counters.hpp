// Counts of slow-path events. They are always kept, and no fast path has one.
#pragma once

#include "arch/port.hpp"
#include "lib/base/private_export.hpp"
#include "lib/observe/counter_table.hpp"
#include "lib/observe/observer.hpp"

namespace mw {

// A counter is the sum over the shards, which keep threads off each other's cache lines.
struct alignas(kCacheLine) CounterShard {
  std::array<uint64_t, kCounterNames.size()> counts;
};
extern std::array<CounterShard, 128> g_counters;

void count(Counter counter) MW_PRIVATE_EXPORT("count");
uint64_t total(Counter counter);

// A forked child counts for itself.
void reset_counters();

class CountingObserver final : public Observer {
  void on_bias(const void* /*object*/) override { count(Counter::biases); }
  void on_revoke(Subject /*lock*/, Handshake how) override {
    count(how == Handshake::by_signal ? Counter::signal_revocations : Counter::fence_revocations);
  }
  void on_inflate(const void* /*object*/) override { count(Counter::inflations); }
  void on_deflate(const void* /*object*/) override { count(Counter::deflations); }
  void on_park(const void* /*object*/) override { count(Counter::parks); }
  void on_hand_off(const void* /*object*/) override { count(Counter::handoffs); }
};

}  // namespace mw
