// A window is a recording that `markword record -p` asks of a running process.
//
// The process offers nothing to the outside. The command does what a debugger could: it writes a
// request into the process's memory and turns the recorder on. The next thread that comes to the
// recorder maps private memory for the profile, which the command reads from time to time. So the
// process needs no file, no descriptor, no thread and no signal, and is never stopped.
//
// A request is a lease, which the command keeps renewing. When that ends, because the command is
// done or has been killed, the next thread that comes unmaps the memory and turns the recorder off.
// To make that safe, a thread is in the recorder only with a WindowPass:
//
//   A thread that takes a pass          A thread that closes the window
//   1. counts itself                    1. marks the window as closed
//   2. checks that the window is open   2. checks that nobody is counted, or leaves it to the next
//
// Nobody keeps a pass while it waits for a lock, and what a thread remembers of a profile from one
// visit to the next bears the number of its session.
#pragma once

#include "lib/observe/profile/stacks.hpp"

namespace mw::profile {

inline constexpr Nanos kLease = 5000 * kMillisecond;

// Threads that were parked before the window opened, so that their lock's holder gets its blame.
struct EarlyWaiters {
  const void* object;
  uint64_t count;
};

struct WindowControl {
  // Written by the command. It cannot write atomically, so the serial comes last, and any mixture
  // of two leases is harmless.
  struct Request {
    Header header;
    uint64_t bytes;
    Nanos lease_end;  // On CLOCK_REALTIME, which all time namespaces share.
    uint64_t serial;
  } request;
  std::array<EarlyWaiters, 16> early;

  // Written by the process.
  struct Status {
    uint64_t answered;  // The serial of the latest request that has been granted or refused.
    uint64_t open;      // The same while its window is open, or else 0.
    uint64_t refused;   // The same if there was no memory to be had.
    char* memory;       // Starts with the profile.
    uint64_t bytes;     // The largest profile for which that has room.
  } status;

  // Under how many seccomp filters the runtime knows how to behave.
  uint64_t known_filters;

  uint64_t is_in_file;  // If not 0, the process is being recorded for good, and has no windows.

  // Null unless windows are allowed.
  bool* is_recording;
  Program* program;
};

[[gnu::visibility("hidden")]] extern WindowControl g_window;

// For start-up. The function prepares the recorder for a new profile.
void allow_windows(bool& is_recording, void (*on_open)(), uint64_t filters);
inline void forbid_windows() { g_window.is_in_file = 1; }

// A filter may forbid mapping memory, so a small window is set aside first. mlockall would pin it.
void set_window_aside();
void give_up_window();

// Changes with each window, and in a forked child. Never 0.
uint32_t session();

class WindowPass {
 public:
  // A signal handler that has interrupted the recorder must not change the window.
  bool take(bool may_change);

  void give_back() const {
    if (count_ != nullptr) {
      shared(*count_).fetch_sub(1);
    }
  }

 private:
  bool take_if_open();

  int32_t* count_ = nullptr;
};

// A hint.
bool has_early_waiters(const void* object);

// With a pass: the waiting that the holder of this lock has caused to those threads, once.
Nanos take_early_blame(const void* object, Nanos now);

}  // namespace mw::profile
