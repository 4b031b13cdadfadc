// Shapes in which threads wait for a predicate. A lock that cannot await one uses its condition.
#pragma once

#include "condition_shapes.hpp"

namespace mw::bench {

// All the threads take turns in a ring, so only one of the waiters can go on. One operation is one
// turn.
template <class Mutex, class Condition>
void ring(Run& run) {
  struct alignas(kCacheLine) {
    Mutex mutex;
    Condition turned;
    int next = 0;
    bool over = false;
  } table;
  run.on_team([&](Worker& worker) {
    const int own = worker.index();
    uint64_t done = 0;
    for (bool over = false; !over; ++done) {
      lock_when(worker, table.mutex, table.turned, [&] { return table.next == own; });
      Run::check(table.next == own, "a turn out of order");
      table.next = (own + 1) % run.threads();
      over = table.over = table.over || (own == 0 && !worker.running());
      table.turned.broadcast(table.mutex);
      table.mutex.unlock();
    }
    return done;
  });
}

// Thread 0 keeps counting under a lock, and the others wait for it to finish. One operation is one
// count.
template <class Mutex, class Condition>
void watched(Run& run) {
  struct alignas(kCacheLine) {
    Mutex mutex;
    Condition finished;
    uint64_t count = 0;
    bool over = false;
  } job;
  run.on_team([&](Worker& worker) {
    if (worker.index() != 0) {
      lock_when(worker, job.mutex, job.finished, [&] { return job.over; });
      Run::check(job.over, "a wait ended early");
      job.mutex.unlock();
      return uint64_t{0};
    }
    while (worker.running()) {
      worker.lock(job.mutex);
      ++job.count;
      job.mutex.unlock();
    }
    job.mutex.lock();
    job.over = true;
    job.finished.broadcast(job.mutex);
    job.mutex.unlock();
    return job.count;
  });
}

}  // namespace mw::bench
