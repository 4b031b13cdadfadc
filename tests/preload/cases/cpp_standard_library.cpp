// The C++ standard library's locks, which are built on pthread calls partly inlined and partly
// inside libstdc++. Cancellation in a wait must unwind through the caller with the mutex held.
#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "check.h"

namespace {

using std::chrono::milliseconds;

constexpr int kRounds = 20000;

void in_three_threads(auto body) {
  std::thread first(body), second(body);
  body();
  first.join();
  second.join();
}

template <class Mutex>
void excludes() {
  Mutex mutex;
  int count = 0;
  in_three_threads([&] {
    for (int i = 0; i < kRounds; i++) {
      const std::scoped_lock lock(mutex);
      count++;
    }
  });
  CHECK_EQ(count, 3 * kRounds);
}

void readers_share_and_writers_time_out() {
  std::shared_timed_mutex mutex;
  const std::shared_lock reading(mutex);
  std::thread([&] {
    CHECK(std::shared_lock(mutex, milliseconds(1)).owns_lock());
    CHECK(!mutex.try_lock_for(milliseconds(1)));
  }).join();
}

// Runs as the stack unwinds, before the lock's own destructor.
struct Witness {
  std::mutex& mutex;
  bool& unwound;

  ~Witness() {
    std::thread([this] { CHECK(!mutex.try_lock()); }).join();
    unwound = true;
  }
};

void cancellation_unwinds(auto wait) {
  std::mutex mutex;
  std::condition_variable changed;
  bool waiting = false, unwound = false;
  std::unique_lock lock(mutex);
  std::thread victim([&] {
    std::unique_lock held(mutex);
    const Witness witness{mutex, unwound};
    waiting = true;
    changed.notify_one();
    for (;;) {
      wait(changed, held);
    }
  });
  changed.wait(lock, [&] { return waiting; });
  OK(pthread_cancel(victim.native_handle()));
  lock.unlock();
  victim.join();
  CHECK(unwound);
  CHECK(lock.try_lock());
}

}  // namespace

int main() {
  arm_watchdog();
  excludes<std::mutex>();
  excludes<std::recursive_timed_mutex>();
  excludes<std::shared_mutex>();
  readers_share_and_writers_time_out();
  cancellation_unwinds([](auto& changed, auto& lock) { changed.wait(lock); });
  cancellation_unwinds(
      [](auto& changed, auto& lock) { changed.wait_for(lock, milliseconds(60000)); });
}
