// Counts order nothing, so every access is relaxed.
#include "lib/observe/counters.hpp"

#include "lib/thread/thread_record.hpp"

namespace mw {

constinit std::array<CounterShard, 128> g_counters{};

void count(Counter counter) {
  CounterShard& shard = g_counters[t_self != nullptr ? t_self->id % g_counters.size() : 0];
  shared(shard.counts[static_cast<size_t>(counter)]).fetch_add(1, kRelaxed);
}

uint64_t total(Counter counter) {
  uint64_t sum = 0;
  for (const CounterShard& shard : g_counters) {
    sum += shared(shard.counts[static_cast<size_t>(counter)]).load(kRelaxed);
  }
  return sum;
}

void reset_counters() {
  for (CounterShard& shard : g_counters) {
    for (const uint64_t& value : shard.counts) {
      shared(value).store(0, kRelaxed);
    }
  }
}

}  // namespace mw
