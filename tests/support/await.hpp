// Waiting for another thread to get somewhere, with no guess at how long that takes.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>

namespace mw::test {

// Far beyond any delay on a loaded machine, so reaching it means a hang.
inline constexpr std::chrono::seconds kPatience{60};

// Polls until `done` is true. A hung thread cannot be joined, so giving up ends the process.
template <class Predicate>
void await(const char* what, Predicate done) {
  constexpr int kEagerPolls = 20;
  const auto start = std::chrono::steady_clock::now();
  for (int polls = 0; !done(); ++polls) {
    if (std::chrono::steady_clock::now() - start > kPatience) {
      std::fprintf(stderr, "gave up waiting for %s\n", what);
      std::abort();
    }
    if (polls >= kEagerPolls) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  }
}

// The kernel's letter for a thread of this process: R runnable, S asleep, and so on; 0 once reaped.
inline char thread_state(pid_t tid) {
  std::string stat;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(tid) + "/stat"), stat);
  const size_t name_end = stat.rfind(") ");
  return name_end == std::string::npos ? '\0' : stat[name_end + 2];
}

inline void await_asleep(pid_t tid) {
  await("a thread to sleep", [=] { return thread_state(tid) == 'S'; });
}

// A thread outlives pthread_join briefly.
inline void await_reaped(pid_t tid) {
  await("a thread to be reaped", [=] { return thread_state(tid) == '\0'; });
}

inline std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

inline timespec deadline_in(std::chrono::nanoseconds delay, clockid_t clock = CLOCK_MONOTONIC) {
  const std::chrono::nanoseconds time = read_clock(clock) + delay;
  return {time / std::chrono::seconds(1), (time % std::chrono::seconds(1)).count()};
}

}  // namespace mw::test
