#include "lib/observe/recording.hpp"

#include "lib/observe/observer.hpp"

namespace mw {
namespace {

// The recorder can stop at any time.
class RecordingObserver final : public Observer {
  void on_revoke(Subject lock, Handshake /*how*/) override {
    if (profile::is_recording()) {
      profile::after_revocation(lock.object, lock.type);
    }
  }

  void on_park(const void* /*object*/) override {
    if (profile::is_recording()) {
      profile::before_park();
    }
  }

  void before_blocking(Blocking& blocking) override {
    if (profile::is_recording()) {
      const auto role = blocking.on.is_idle() ? profile::Role::idle : profile::Role::waiter;
      blocking.outer_wait =
          profile::begin_wait(blocking.on.object, type_of(blocking.on.kind), role);
    }
  }

  void after_blocking(const Blocking& blocking) override {
    if (profile::is_recording()) {
      profile::end_wait(blocking.outer_wait);
    }
  }

  void before_contended_release(ContendedRelease& release) override {
    release.blame = profile::is_recording() ? profile::take_blame(release.lock.object) : 0;
  }

  void after_contended_release(const ContendedRelease& release) override {
    if (release.blame != 0) {
      profile::after_release(release.lock.object, release.lock.type, release.blame);
    }
  }
};

constinit RecordingObserver g_recording_observer;

}  // namespace

void observe_for_recorder(const char* variable) {
  const bool was_recording = profile::is_recording();
  profile::start_recording(variable);
  if (!was_recording && profile::is_recording()) {
    add_observer(g_recording_observer, Hears::slow_paths);
  }
}

}  // namespace mw
