#include <nsync.h>

#include "shapes.hpp"

namespace {

struct Mutex {
  void lock() { nsync::nsync_mu_lock(&handle); }
  void unlock() { nsync::nsync_mu_unlock(&handle); }
  void lock_shared() { nsync::nsync_mu_rlock(&handle); }
  void unlock_shared() { nsync::nsync_mu_runlock(&handle); }

  template <class Ready>
  void lock_when(const Ready& ready) {
    const auto test = [](const void* it) { return (*static_cast<const Ready*>(it))() ? 1 : 0; };
    lock();
    nsync::nsync_mu_wait(&handle, test, &ready, nullptr);
  }

  nsync::nsync_mu handle{};
};

struct Condition {
  void wait(Mutex& mutex) { nsync::nsync_cv_wait(&handle, &mutex.handle); }
  void signal(Mutex& /*held*/) { nsync::nsync_cv_signal(&handle); }
  void broadcast(Mutex& /*held*/) { nsync::nsync_cv_broadcast(&handle); }

  nsync::nsync_cv handle{};
};

}  // namespace

int main(int argc, char** argv) {
  using namespace mw::bench;
  return run_command(argc, argv, shapes_for<Mutex, void, Condition, Mutex>());
}
