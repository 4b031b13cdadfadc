// What ties a mark word to an ObjectMonitor: inflation, the exit that visits the monitor,
// deflation.
#pragma once

#include "lib/monitor/lock.hpp"
#include "lib/queue/object_monitor.hpp"

namespace mw {

// The monitor that an inflated word names. By now it may serve another lock.
ObjectMonitor& monitor_of(MarkWord inflated);

// Holds the queue lock of the monitor that `mark` names. True if that monitor is open and still
// this lock's, which it then stays.
class MonitorGuard {
 public:
  MonitorGuard(Lock lock, MarkWord mark);

  explicit operator bool() const { return attached_; }
  ObjectMonitor& operator*() const { return monitor_; }
  ObjectMonitor* operator->() const { return &monitor_; }

 private:
  ObjectMonitor& monitor_;
  QueueLock::Guard guard_;
  bool attached_;
};

// The record that a thin word points to. Null if the hold has none.
LockRecord* record_of(Lock lock, MarkWord thin);

// The unlocked word that a thin word stands for.
MarkWord displaced_by(Lock lock, MarkWord thin);

// Tries to give a lock whose word is `mark` a monitor. A thin lock keeps its owner, and the caller
// becomes the owner of an unlocked one.
enum class Inflation : uint8_t { done, word_changed, no_memory };
Inflation inflate(ThreadRecord& self, Lock lock, MarkWord mark);

// Returns the word of a lock that the caller holds, once it is inflated. Waits for memory.
MarkWord inflate_held(ThreadRecord& self, Lock lock);

// Sends the owner's exit to the monitor. False, with nothing done, unless the lock is inflated and
// has an owner.
bool ask_for_attention(Lock lock);

// Releases an inflated lock at depth 1 by way of its monitor: wakes a successor, hands the lock
// over or deflates it.
void release_inflated(ThreadRecord& self, Lock lock, MarkWord mark, bool yielding = false);

}  // namespace mw
