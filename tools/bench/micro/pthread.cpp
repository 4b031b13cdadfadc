// POSIX locks: glibc's, or markword's when the same binary runs under the preload.
#include <pthread.h>

#include <mutex>
#include <shared_mutex>

#include "shapes.hpp"

namespace {

struct Mutex {
  void lock() { pthread_mutex_lock(&handle); }
  void unlock() { pthread_mutex_unlock(&handle); }

  pthread_mutex_t handle = MUTEX_INITIALIZER;
};

struct Condition {
  void wait(Mutex& mutex) { pthread_cond_wait(&handle, &mutex.handle); }
  void signal(Mutex& /*held*/) { pthread_cond_signal(&handle); }
  void broadcast(Mutex& /*held*/) { pthread_cond_broadcast(&handle); }

  pthread_cond_t handle = PTHREAD_COND_INITIALIZER;
};

}  // namespace

int main(int argc, char** argv) {
  using namespace mw::bench;
  return run_command(argc, argv,
                     shapes_for<Mutex, std::recursive_mutex, Condition, std::shared_mutex>());
}
