// A linked monitor and a std::mutex, each waited for until a time-out. It is built without
// optimisation, so the standard library's wrappers have frames of their own.
#include <markword/markword.h>

#include <chrono>
#include <mutex>
#include <thread>

namespace shop {

struct Till {
  void serve() { (void)std::unique_lock(mutex, std::chrono::milliseconds(200)); }
  std::timed_mutex mutex;
};

Till till;
mw_monitor_t door;

void knock() {
  timespec deadline{};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  ++deadline.tv_sec;
  mw_enter_until(&door, CLOCK_MONOTONIC, &deadline);
}

}  // namespace shop

int main() {
  const std::scoped_lock held(shop::till.mutex);
  mw_enter(&shop::door);
  const std::jthread customer([] { shop::till.serve(); });
  const std::jthread visitor(shop::knock);
}
