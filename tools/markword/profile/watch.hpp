// Reads the kernel's figures for the threads of recorded processes, from outside. A process does so
// itself as it exits, but not if it is killed, sandboxed or still running.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "lib/observe/profile/space.hpp"
#include "tools/markword/profile/reader.hpp"

namespace mw::profile {

Nanos clock_time(clockid_t clock);

// With the threads' ids as we see them, and no process. `ahead` is the profile's clock less ours.
std::vector<ScheduleEntry> read_schedules(pid_t pid, Nanos ahead = 0);

// The function of the kernel in which a thread is asleep. Empty if it is not, or that is a secret.
std::string place_of_sleep(pid_t tid);

SleepEntry sleep_entry(Ref process, uint32_t tid, std::string_view place, uint64_t count);

// Says when to repeat a look, so that looking takes one part in `share` of a CPU.
class Pace {
 public:
  explicit Pace(std::chrono::milliseconds shortest, int share = 200)
      : shortest_(shortest), share_(share) {}

  void hurry() { due_ = {}; }

  template <class Look>
  void if_due(Look look) {
    if (time_left().count() == 0) {
      const Nanos before = clock_time(CLOCK_THREAD_CPUTIME_ID);
      look();
      const std::chrono::nanoseconds cost(clock_time(CLOCK_THREAD_CPUTIME_ID) - before);
      due_ = std::chrono::steady_clock::now() +
             std::max<std::chrono::nanoseconds>(shortest_, share_ * cost);
    }
  }

  [[nodiscard]] std::chrono::milliseconds time_left() const {
    return std::max(
        std::chrono::ceil<std::chrono::milliseconds>(due_ - std::chrono::steady_clock::now()), {});
  }

 private:
  std::chrono::milliseconds shortest_;
  int share_;
  std::chrono::steady_clock::time_point due_;
};

inline constexpr std::chrono::milliseconds kWatchPeriod{10};

// Keeps the figures in a file up to date while it is being recorded.
class Watch {
 public:
  explicit Watch(int descriptor) : descriptor_(descriptor) {}

  // Returns when to call it again.
  std::chrono::milliseconds look();

 private:
  // The entries about one thread.
  struct Notes {
    Ref reading = 0;
    std::map<std::string, Ref> sleeps;

    void update(Space& space, ScheduleEntry latest);
  };

  struct Watched {
    Ref process;
    uint64_t started;
    std::map<uint32_t, Notes> threads;  // By tid.
  };

  void find_processes(const Header& header);
  void update(const Header& header);

  int descriptor_;
  Pace pace_{kWatchPeriod};
  uint64_t searched_ = sizeof(Header);
  uint64_t stuck_at_ = 0;
  std::map<pid_t, Watched> watched_;
};

// As read_profile(), with what the processes that are still running can add: their threads'
// figures, and the files that only their mount namespace has.
Profile read_current_profile(const std::string& path);

}  // namespace mw::profile
