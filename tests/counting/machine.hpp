// A machine on which each thread has a CPU of its own, and all advance in parallel virtual time.
//
// It is an instrument for counting, and predicts no speed. Its few durations are round guesses,
// there only to put events in a plausible order, and to give the runtime's policy a clock.
#pragma once

#include <bitset>
#include <functional>

#include "arch/port.hpp"

namespace mw::counting {

inline constexpr int kMaxCpus = 128;
inline constexpr Nanos kNever = UINT64_MAX;

struct Counts {
  uint64_t acquisitions;
  uint64_t accesses;  // To memory other than the thread's stack and thread-local variables.
  uint64_t transfers;
  uint64_t transfers_between_nodes;
  uint64_t system_calls;  // Barriers too.
  uint64_t barriers;
  uint64_t owner_changes;
  uint64_t owner_changes_between_nodes;
  int most_spinners;
  std::bitset<kMaxCpus> served;  // The threads that have made an acquisition.
};

// What has happened since this was last set to zero.
extern Counts g_counts;

// Runs `body` on each CPU. The CPUs are dealt out to the nodes in turn.
void run_threads(int cpus, int nodes, const std::function<void()>& body);

// The rest are for those threads.

bool is_running();
int own_cpu();
int node_of(int cpu);
Nanos now();

// The caller is busy for this long with what is its own.
void work(Nanos duration);

// Returns once all that other CPUs do before the caller's time, less `lead`, has been done.
void catch_up(Nanos lead = 0);

// Returns once every thread has called it, to all at the same moment. It counts as nothing.
void meet();

// False if nobody woke the caller. wake() starts a thread that is asleep, at the given time.
bool sleep_until(Nanos time);
void wake(int cpu, Nanos time);

// A thread spins from its second pause at one place in the code, until it sleeps or its call ends.
void note_pause(const void* site);
void note_acquisition(bool exclusive);
void stop_spinning();

// Whether only the caller can see this memory.
bool is_private(const void* address);

// Zero bytes on cache lines of their own, at the same address in every run.
void* allocate(size_t size);

[[noreturn]] void fail(const char* why);

}  // namespace mw::counting
