// A linked monitor, a linked read-write lock and a std::mutex, each waited for until a time-out.
// It is built without optimisation, so the standard library's wrappers have frames of their own.
#include <markword/markword.h>

#include <chrono>
#include <iostream>
#include <mutex>
#include <string>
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

mw_rwlock_t prices;

void look_up() {
  timespec deadline{};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  ++deadline.tv_sec;
  mw_read_lock_until(&prices, CLOCK_MONOTONIC, &deadline);
}

// As service.c does.
void serve_orders() {
  for (std::string order; std::cin >> order; std::cout << "done" << std::endl) {
    mw_enter(&door);
    if (order == "knock") {
      std::thread(knock).join();
    }
    mw_exit(&door);
  }
}

}  // namespace shop

int main(int argc, char** argv) {
  if (argc > 1 && std::string(argv[1]) == "serve") {
    shop::serve_orders();
    return 0;
  }
  const std::scoped_lock held(shop::till.mutex);
  mw_enter(&shop::door);
  mw_write_lock(&shop::prices);
  const std::jthread browser(shop::look_up);
  const std::jthread customer([] { shop::till.serve(); });
  const std::jthread visitor(shop::knock);
}
