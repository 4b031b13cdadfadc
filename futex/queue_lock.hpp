// A small futex lock for the runtime's own queues. Zero is unlocked, and so is a lock that was held
// when the process forked.
#pragma once

#include <cstdint>

namespace mw {

class QueueLock {
 public:
  void lock();
  bool try_lock();
  bool try_lock_briefly();  // For as long as a running holder needs.
  void unlock();

  class Guard {
   public:
    explicit Guard(QueueLock& lock) : lock_(lock) { lock_.lock(); }
    ~Guard() { lock_.unlock(); }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;

   private:
    QueueLock& lock_;
  };

 private:
  static constexpr uint32_t kContended = 1;
  uint32_t word_ = 0;  // The holder's fork generation, above kContended.
};

}  // namespace mw
