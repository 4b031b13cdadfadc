#include "lib/mutex/monitor_table.hpp"

#include "lib/base/address.hpp"
#include "lib/base/options.hpp"
#include "lib/observe/events.hpp"

namespace mw {

// Its lock stands in for the queue locks of the monitors in its chain.
struct MonitorTableGuard::Bucket {
  QueueLock lock;
  Handle first;
  bool missed;  // A release has found the lock held.
};

namespace {

constexpr int kBucketBits = 10;
alignas(kCacheLine) MonitorTableGuard::Bucket g_buckets[1 << kBucketBits];

MonitorTableGuard::Bucket& bucket_of(const void* mutex) {
  return g_buckets[hash_of_address(mutex, kBucketBits)];
}

// The bucket's lock orders the links. Each changes by one store, so a forked child finds every
// chain whole.
ObjectMonitor* follow(const Handle& link) {
  return g_monitors.items().find(shared(link).load(kRelaxed));
}

// Each waiter that sits out is called up by the release of the one before it, so a release that
// could not ask the monitor would leave them all to wait out their time. It sets the flag and then
// tries the lock, and a holder unlocks and then looks at the flag, so one of them gets here.
void call_up_if_missed(MonitorTableGuard::Bucket& bucket) {
  while (shared(bucket.missed).load() && bucket.lock.try_lock()) {
    shared(bucket.missed).store(false);
    for (ObjectMonitor* monitor = follow(bucket.first); monitor != nullptr;
         monitor = follow(monitor->next_in_bucket)) {
      monitor->forget_parent();
      // One that sleeps on its mutex has to answer too, or it would be taken for stopped.
      const WakeAdvice advice = monitor->advise_wake(policy::mutex_qmode());
      if (advice.waiter != nullptr && !advice.waiter->parker.unpark()) {
        futex::wake(reinterpret_cast<const uint32_t*>(monitor->word), 1, advice.sleepers);
      }
    }
    bucket.lock.unlock();
  }
}

}  // namespace

bool may_be_inflated(const void* mutex) { return load_hint(bucket_of(mutex).first) != 0; }

MonitorTableGuard::MonitorTableGuard(const void* mutex, bool may_spin)
    : mutex_(reinterpret_cast<const uint64_t*>(untagged(mutex))), bucket_(&bucket_of(mutex)) {
  if (!(may_spin ? bucket_->lock.try_lock_briefly() : bucket_->lock.try_lock())) {
    bucket_ = nullptr;
    return;
  }
  for (ObjectMonitor* monitor = follow(bucket_->first); monitor != nullptr;
       monitor = follow(monitor->next_in_bucket)) {
    monitor->forget_parent();
  }
}

// Visits the whole chain, since a waiter that could not get the lock has left itself behind.
MonitorTableGuard::~MonitorTableGuard() {
  if (bucket_ == nullptr) {
    return;
  }
  for (Handle* link = &bucket_->first; ObjectMonitor* monitor = follow(*link);) {
    const bool may_go = option(Option::deflate) != 0 || (retiring_ && monitor->word == mutex_);
    if (may_go && monitor->close()) {
      shared(*link).store(monitor->next_in_bucket);
      events::deflate(monitor->word);
      monitor->free();
    } else {
      link = &monitor->next_in_bucket;
    }
  }
  bucket_->lock.unlock();
  call_up_if_missed(*bucket_);
}

void MonitorTableGuard::leave_word() const {
  shared(bucket_of(mutex_).missed).store(true);
  call_up_if_missed(bucket_of(mutex_));
}

ObjectMonitor* MonitorTableGuard::find() const {
  ObjectMonitor* monitor = bucket_ != nullptr ? follow(bucket_->first) : nullptr;
  while (monitor != nullptr && monitor->word != mutex_) {
    monitor = follow(monitor->next_in_bucket);
  }
  return monitor;
}

ObjectMonitor* MonitorTableGuard::find_or_inflate(ObjectMonitor* spare) {
  ObjectMonitor* found = find();
  if (spare == nullptr) {
    return found;
  }
  if (found != nullptr || bucket_ == nullptr) {
    spare->free();
    return found;
  }
  spare->word = mutex_;
  shared(spare->next_in_bucket).store(shared(bucket_->first).load(kRelaxed), kRelaxed);
  shared(bucket_->first).store(spare->handle);
  events::inflate(mutex_);
  return spare;
}

}  // namespace mw
