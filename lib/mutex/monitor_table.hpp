// The ObjectMonitors of inflated mutexes, found by address.
//
// They only advise. Every waiter sleeps on the mutex itself, and any may be woken in place of
// another. So nobody ever waits for the table: a thread that finds its part of it in use, perhaps
// by a thread that is stopped, goes on without.
#pragma once

#include "lib/queue/object_monitor.hpp"

namespace mw {

// Needs no lock, and may take one mutex for another.
bool may_be_inflated(const void* mutex);

// Holds the part of the table where a mutex's monitor is, if that can be had. On leaving, deflates
// whatever nobody waits for there. It never touches the mutex.
class MonitorTableGuard {
 public:
  explicit MonitorTableGuard(const void* mutex, bool may_spin = true);
  ~MonitorTableGuard();
  MonitorTableGuard(const MonitorTableGuard&) = delete;
  MonitorTableGuard& operator=(const MonitorTableGuard&) = delete;

  explicit operator bool() const { return bucket_ != nullptr; }

  // Null if it has none, or the guard holds nothing.
  [[nodiscard]] ObjectMonitor* find() const;

  // Uses the spare monitor, or frees it. That may be null too.
  ObjectMonitor* find_or_inflate(ObjectMonitor* spare);

  // For a release whose guard holds nothing. Whoever is there calls up a waiter in its place.
  void leave_word() const;

  // Deflates the mutex even under deflate=off.
  void retire() { retiring_ = true; }

  struct Bucket;

 private:
  const uint64_t* mutex_;
  Bucket* bucket_;
  bool retiring_ = false;
};

}  // namespace mw
