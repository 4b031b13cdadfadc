// The table of shapes. A contender names its lock types, with void for those that it lacks.
#pragma once

#include <type_traits>

#include "address_shapes.hpp"
#include "await_shapes.hpp"
#include "condition_shapes.hpp"
#include "mutex_shapes.hpp"

namespace mw::bench {

template <class Mutex, class RecursiveMutex, class Condition, class SharedMutex>
Shapes shapes_for() {
  using enum Shape::Kind;
  Shapes shapes = {
      {"uncontended", {uncontended<Mutex>, alone}},
      {"cache-miss", {cache_miss<Mutex>, alone}},
      {"counter", {contended<Mutex, 0, 0>}},
      {"moderate", {contended<Mutex, 25, 250>}},        // About 50 ns in every 550.
      {"long-hold", {contended<Mutex, 25'000, 2500>}},  // About 50 us in every 55.
      {"polled", {polled<Mutex>}},
      {"sleep-hold", {sleep_holding<Mutex>}},
      {"striped", {migrating<Mutex, 64, 1>}},
      {"migrating", {migrating<Mutex, 256, 1024>}},
  };
  for (const char* name :
       {"recursive", "ping-pong", "queue", "broadcast", "hand-over", "hand-over-used", "await-ring",
        "await-queue", "await-watched", "read-only", "read-mostly", "rare-writes", "write-only"}) {
    shapes[name] = {nullptr};
  }
  if constexpr (!std::is_void_v<RecursiveMutex>) {
    shapes["recursive"] = {uncontended<RecursiveMutex>, alone};
  }
  if constexpr (!std::is_void_v<Condition>) {
    shapes["ping-pong"] = {ping_pong<Mutex, Condition>, pairs};
    shapes["queue"] = {bounded_queue<Mutex, Condition>, pairs};
    shapes["broadcast"] = {broadcast<Mutex, Condition>};
    shapes["hand-over"] = {hand_over<Mutex, Condition, 1>, pairs};
    shapes["hand-over-used"] = {hand_over<Mutex, Condition, 300>, pairs};  // Enough for a bias.

    constexpr bool kAwaits = requires(Mutex mutex, bool (*ready)()) { mutex.lock_when(ready); };
    using Await = std::conditional_t<kAwaits, Unsignalled, Condition>;
    shapes["await-ring"] = {ring<Mutex, Await>};
    shapes["await-queue"] = {bounded_queue<Mutex, Await>, pairs};
    shapes["await-watched"] = {watched<Mutex, Await>};
  }
  if constexpr (!std::is_void_v<SharedMutex>) {
    shapes["read-only"] = {read_write<SharedMutex, 0>};
    shapes["write-only"] = {read_write<SharedMutex, 100>};
    shapes["rare-writes"] = {read_write<SharedMutex, 1>};
    shapes["read-mostly"] = {read_write<SharedMutex, 10>};
  }
  shapes["wait-ping-pong"] = shapes["ping-pong"];  // A monitor runs these on its own wait set.
  shapes["wait-queue"] = shapes["queue"];
  set_address_shapes<Mutex, MapOfMutexes<Mutex>>(shapes);
  return shapes;
}

}  // namespace mw::bench
