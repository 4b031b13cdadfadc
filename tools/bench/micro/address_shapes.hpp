// Shapes that lock objects which have no lock of their own. One operation is one critical section.
#pragma once

#include <array>
#include <mutex>
#include <unordered_map>

#include "mutex_shapes.hpp"

namespace mw::bench {

// What a careful program does today: a sharded map, with a mutex for each object that is in use.
template <class Mutex>
class MapOfMutexes {
 public:
  template <class Body>
  void synchronize(const void* object, Body body) {
    Shard& shard = shards_[reinterpret_cast<uintptr_t>(object) * 0x9e3779b97f4a7c15 >> 56];
    std::unique_lock in_shard(shard.mutex);
    Entry& entry = shard.entries[object];
    ++entry.users;
    in_shard.unlock();
    entry.mutex.lock();
    body();
    entry.mutex.unlock();
    in_shard.lock();
    if (--entry.users == 0) {
      shard.entries.erase(object);
    }
  }

 private:
  struct Entry {
    Mutex mutex;
    int users = 0;
  };
  struct alignas(kCacheLine) Shard {
    Mutex mutex;
    std::unordered_map<const void*, Entry> entries;
  };

  std::array<Shard, 256> shards_;
};

// The ceiling: the object has a lock after all.
template <class Mutex>
struct Embedded {
  template <class Body>
  void synchronize(Guarded<Mutex>* object, Body body) {
    const std::lock_guard lock(object->mutex);
    body();
  }
};

// Each thread picks among `Each` objects of its own. With none, all share one.
template <class Mutex, class Locks, size_t Each>
void by_address(Run& run) {
  Locks locks;
  std::vector<Guarded<Mutex>> objects(Each * run.threads() + 1);
  const uint64_t operations = run.on_team([&](Worker& worker) {
    uint64_t done = 0;
    for (; worker.running(); ++done) {
      auto& object = objects[Each * worker.index() + worker.random() % std::max<size_t>(Each, 1)];
      worker.wait_for([&] { locks.synchronize(&object, [&] { ++object.count; }); });
    }
    return done;
  });
  uint64_t total = 0;
  for (const auto& object : objects) {
    total += object.count;
  }
  Run::check(total == operations, "lost an update");
}

template <class Mutex, class Locks>
void set_address_shapes(Shapes& shapes) {
  shapes["embedded"] = {by_address<Mutex, Embedded<Mutex>, 16>};
  shapes["by-address"] = {by_address<Mutex, Locks, 16>};
  shapes["by-address-cold"] = {by_address<Mutex, Locks, 16384>};
  shapes["by-address-shared"] = {by_address<Mutex, Locks, 0>};
}

}  // namespace mw::bench
