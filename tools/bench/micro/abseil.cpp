#include <absl/synchronization/mutex.h>

#include "shapes.hpp"

namespace {

struct Mutex {
  void lock() { handle.Lock(); }
  void unlock() { handle.Unlock(); }
  void lock_shared() { handle.ReaderLock(); }
  void unlock_shared() { handle.ReaderUnlock(); }

  template <class Ready>
  void lock_when(const Ready& ready) {
    handle.LockWhen(absl::Condition(&ready));
  }

  absl::Mutex handle;
};

struct Condition {
  void wait(Mutex& mutex) { handle.Wait(&mutex.handle); }
  void signal(Mutex& /*held*/) { handle.Signal(); }
  void broadcast(Mutex& /*held*/) { handle.SignalAll(); }

  absl::CondVar handle;
};

}  // namespace

int main(int argc, char** argv) {
  using namespace mw::bench;
  // A library built without NDEBUG would otherwise pay for a lock-order graph.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return run_command(argc, argv, shapes_for<Mutex, void, Condition, Mutex>());
}
