// The waits that were in progress when a window opened. The process knows nothing of their start,
// so they are found from outside, with no thread stopped.
#pragma once

#include <functional>
#include <vector>

#include "tools/markword/dump/foreign.hpp"
#include "tools/markword/dump/runtime.hpp"
#include "tools/markword/dump/unwinder.hpp"
#include "tools/markword/profile/draft.hpp"
#include "tools/markword/profile/reader.hpp"

namespace mw::window {

class EarlyWaits {
 public:
  EarlyWaits(const dump::Process& process, const Descriptor& runtime);

  // For when the recorder is on, so that any wait which begins later is the process's to record.
  void find();

  // Also tells glibc's objects from bare futexes. Unwinding may take long, so this calls the
  // function between threads.
  void unwind(const std::function<void()>& meanwhile);

  // Notes which have ended, and says whether any has. Takes the threads' figures by our ids.
  bool look(const std::vector<profile::ScheduleEntry>& readings);

  [[nodiscard]] decltype(profile::WindowControl::early) waiters() const;

  // Adds those that have ended to the tallies, and shows the others as parked. The profile is that
  // of the draft, and `threads` has their entries by the process's own ids.
  void add_to(profile::Draft& draft, const profile::Profile& profile,
              const std::map<uint32_t, profile::Ref>& threads) const;

 private:
  struct Waiter {
    pid_t tid;
    pid_t inner_tid;
    Nanos found_ns;
    const void* object;
    profile::LockType type;
    bool is_idle;
    const Blocker* blocker;               // In its record, if the lock is ours.
    std::optional<dump::Sleeper> call{};  // If it is not.
    Nanos running_ns = 0;
    Nanos ended_ns = 0;  // No later than this, or 0.
    std::vector<uint64_t> pcs{};

    void recognise(const dump::ForeignWait& wait);
  };

  [[nodiscard]] bool is_blocked(const Waiter& waiter) const;

  const dump::Process& process_;
  const Descriptor& runtime_;
  dump::Unwinder unwinder_;
  std::vector<Waiter> waiters_;
};

// Counts a wait as if it had ended so.
void add_wait(profile::Draft& draft, profile::Ref thread, const profile::Wait& wait, bool is_idle,
              Nanos end_ns);

}  // namespace mw::window
