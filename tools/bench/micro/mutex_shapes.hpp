// Shapes that need only mutual exclusion. One operation is one critical section.
#pragma once

#include <thread>

#include "harness.hpp"

namespace mw::bench {

template <class Mutex>
struct alignas(kCacheLine) Guarded {
  Mutex mutex;
  uint64_t count = 0;
  uint64_t value = 1;
};

template <class Mutex>
void uncontended(Run& run) {
  Guarded<Mutex> shared;
  run.alone([&] {
    for ([[maybe_unused]] auto _ : run.state()) {
      shared.mutex.lock();
      ++shared.count;
      shared.mutex.unlock();
    }
  });
  Run::check(shared.count == static_cast<uint64_t>(run.state().iterations()), "lost an update");
}

// An atomic instruction has to wait for the store to drain; a plain store does not.
template <class Mutex>
void cache_miss(Run& run) {
  constexpr size_t kSlots = size_t{16} << 20;  // 128 MiB, well beyond a core's share of cache.
  static std::vector<uint64_t> table(kSlots, 1);
  Guarded<Mutex> shared;
  run.alone([&, slots = table.data()] {
    uint64_t random = run.state().max_iterations;
    for ([[maybe_unused]] auto _ : run.state()) {
      random = scramble(random);
      shared.mutex.lock();
      slots[random % kSlots] = ++shared.count;
      shared.mutex.unlock();
    }
    Run::check(slots[random % kSlots] == static_cast<uint64_t>(run.state().iterations()),
               "lost a store");
  });
}

// Every thread takes one lock, works for `Inside` steps, leaves it, and works for `Outside` steps.
template <class Mutex, int Inside, int Outside>
void contended(Run& run) {
  Guarded<Mutex> shared;
  const uint64_t operations = run.on_team([&](Worker& worker) {
    uint64_t done = 0;
    for (; worker.running(); ++done) {
      worker.lock(shared.mutex);
      ++shared.count;
      if constexpr (Inside > 0) {
        work(shared.value, Inside);
      }
      shared.mutex.unlock();
      if constexpr (Outside > 0) {
        worker.think(Outside);
      }
    }
    return done;
  });
  Run::check(shared.count == operations, "lost an update");
}

// One thread works, and reports its progress under a lock that the others poll without a pause.
// Only its reports count.
template <class Mutex>
void polled(Run& run) {
  Guarded<Mutex> shared;
  const uint64_t operations = run.on_team([&](Worker& worker) {
    const uint64_t step = worker.index() == 0 ? 1 : 0;
    uint64_t done = 0;
    for (; worker.running(); done += step) {
      worker.think(step * 2500);
      worker.lock(shared.mutex);
      shared.count += step;
      shared.mutex.unlock();
    }
    return done;
  });
  Run::check(shared.count == operations, "lost an update");
}

// As when a thread writes to a file under a lock.
template <class Mutex>
void sleep_holding(Run& run) {
  Guarded<Mutex> shared;
  const uint64_t operations = run.on_team([&](Worker& worker) {
    uint64_t done = 0;
    for (; worker.running(); ++done) {
      worker.lock(shared.mutex);
      const uint64_t before = shared.count;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      shared.count = before + 1;
      shared.mutex.unlock();
    }
    return done;
  });
  Run::check(shared.count == operations, "lost an update");
}

// Locks that keep changing threads: each thread picks one of many at random, and takes it from 1
// to `LongestStreak` times. Long streaks earn a bias that the next thread has to revoke.
template <class Mutex, size_t Locks, int LongestStreak>
void migrating(Run& run) {
  std::vector<Guarded<Mutex>> table(Locks);
  const uint64_t operations = run.on_team([&](Worker& worker) {
    uint64_t done = 0;
    while (worker.running()) {
      auto& entry = table[worker.random() % Locks];
      for (uint64_t left = 1 + worker.random() % LongestStreak; left > 0; --left, ++done) {
        worker.lock(entry.mutex);
        ++entry.count;
        entry.mutex.unlock();
      }
    }
    return done;
  });
  uint64_t total = 0;
  for (const auto& entry : table) {
    total += entry.count;
  }
  Run::check(total == operations, "lost an update");
}

template <class SharedMutex, int WritePercent>
void read_write(Run& run) {
  Guarded<SharedMutex> shared;
  std::atomic<uint64_t> all_writes = 0;
  run.on_team([&](Worker& worker) {
    uint64_t done = 0;
    uint64_t writes = 0;
    for (; worker.running(); ++done) {
      if (WritePercent > 0 && static_cast<int>(worker.random() % 100) < WritePercent) {
        worker.lock(shared.mutex);
        shared.value = ++shared.count + 1;
        shared.mutex.unlock();
        ++writes;
      } else {
        worker.wait_for([&] { shared.mutex.lock_shared(); });
        const bool whole = shared.value == shared.count + 1;
        shared.mutex.unlock_shared();
        if (!whole) {
          Run::check(false, "a reader saw half a write");
        }
      }
    }
    all_writes += writes;
    return done;
  });
  Run::check(shared.count == all_writes, "lost an update");
}

}  // namespace mw::bench
