// Uses the C++ headers as a plug-in might, unoptimised. The loader would never unload it if any of
// this came out as a unique symbol.
#include <markword/uring.hpp>

void use_headers(io_uring& ring, std::chrono::seconds timeout) {
  markword::Monitor& monitor = markword::class_monitor<int>();
  markword::Synchronized<int> value;
  *value.lock() = monitor.try_lock_for(timeout) && monitor.wait_for(timeout, [] { return true; });
  monitor.wait_until(std::chrono::system_clock::now());

  markword::Uring uring(ring);
  markword::Uring::Lock lock = uring.lock(monitor).await_resume();
  uring.try_lock_for(monitor, timeout).await_suspend({});
  uring.wait(lock).await_suspend({});
  uring.wait_for(lock, timeout).await_resume();
  uring.dispatch();
}
