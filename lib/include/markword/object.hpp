// A monitor for any object, by its address, for C++17 and later. The manual is mw_attach(3).
#ifndef MARKWORD_OBJECT_HPP
#define MARKWORD_OBJECT_HPP

#include <markword/object.h>
#include <markword/internal/guard.hpp>
#include <markword/monitor.hpp>

namespace markword {

MW_INTERNAL_BEGIN_TRUSTED

// Points to an object's monitor, without locking it. It is TimedLockable, for std::scoped_lock.
class MW_CAPABILITY("monitor") MonitorOf {
 public:
  explicit MonitorOf(const void* object) { detail::check(mw_attach(object, &monitor_)); }
  ~MonitorOf() { mw_detach(monitor_); }
  MonitorOf(const MonitorOf&) = delete;
  MonitorOf& operator=(const MonitorOf&) = delete;

  Monitor& operator*() const noexcept { return *operator->(); }
  Monitor* operator->() const noexcept { return reinterpret_cast<Monitor*>(monitor_); }

  void lock() const MW_ACQUIRE() { (**this).lock(); }
  void unlock() const MW_RELEASE() { (**this).unlock(); }
  [[nodiscard]] bool try_lock() const noexcept MW_TRY_ACQUIRE(true) { return (**this).try_lock(); }

  template <class Duration>
  [[nodiscard]] bool try_lock_for(const Duration& timeout) const MW_TRY_ACQUIRE(true) {
    return (**this).try_lock_for(timeout);
  }

  template <class Time>
  [[nodiscard]] bool try_lock_until(const Time& deadline) const MW_TRY_ACQUIRE(true) {
    return (**this).try_lock_until(deadline);
  }

 private:
  mw_monitor_t* monitor_;
};

// Holds an object's monitor for as long as it lives, and points to it.
class [[nodiscard]] ObjectLock {
 public:
  explicit ObjectLock(const void* object) : monitor_(object), lock_(*monitor_) {}

  detail::HeldMonitor& operator*() const noexcept { return *operator->(); }
  detail::HeldMonitor* operator->() const noexcept {
    return reinterpret_cast<detail::HeldMonitor*>(&*monitor_);
  }

 private:
  MonitorOf monitor_;
  std::lock_guard<Monitor> lock_;
};

inline ObjectLock synchronized(const void* object) { return ObjectLock(object); }

MW_INTERNAL_END_TRUSTED

}  // namespace markword

MW_INTERNAL_ANNOTATE_STD_GUARDS(markword::MonitorOf)
MW_INTERNAL_ANNOTATE_STD_GUARDS(const markword::MonitorOf)

#endif
