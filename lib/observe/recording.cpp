#include "lib/observe/recording.hpp"

#include "lib/observe/alias.hpp"
#include "lib/observe/meter.hpp"

namespace mw {
namespace {

// The recorder can start and stop at any time.
class RecordingObserver final : public Observer {
  void on_revoke(Subject lock, Handshake /*how*/) override {
    if (profile::is_recording()) {
      profile::after_revocation(known_as(lock.object), lock.type);
    }
  }

  void on_park(const void* /*object*/) override {
    if (profile::is_recording()) {
      profile::before_park();
    }
  }

  void before_blocking(Blocking& blocking) override {
    if (profile::is_recording()) {
      meter::choose_monitor_paths();
      const auto role = blocking.on.is_idle() ? profile::Role::idle : profile::Role::waiter;
      blocking.outer_wait =
          profile::begin_wait(known_as(blocking.on.object), type_of(blocking.on.kind), role);
    }
  }

  void after_blocking(const Blocking& blocking) override {
    if (profile::is_recording()) {
      profile::end_wait(blocking.outer_wait);
    }
  }

  void before_contended_release(ContendedRelease& release) override {
    release.blame =
        profile::is_recording() ? profile::take_blame(known_as(release.lock.object)) : 0;
  }

  void after_contended_release(const ContendedRelease& release) override {
    if (release.blame != 0) {
      profile::after_release(known_as(release.lock.object), release.lock.type, release.blame);
    }
  }
};

constinit RecordingObserver g_recording_observer;

}  // namespace

void observe_for_recorder(char* const* environment, uint64_t filters) {
  add_observer(g_recording_observer, Hears::slow_paths);
  profile::start_recorder(environment, filters);
  if (t_self != nullptr) {  // It has locked before there was anything to record.
    t_self->detour = ThreadRecord::kDetour;
  }
}

}  // namespace mw
