// The program as its events have shown it: processes, threads and locks.
#pragma once

#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "tools/markword/check/inbox.hpp"

namespace mw::checker {

// The number of an event. Whatever happens before something else has a smaller one.
using Time = uint64_t;
inline constexpr Time kNever = UINT64_MAX;

struct Lock {
  LockName name;
  CodeAddress place;
  Ref first_use;
  uint32_t vertex = 0;  // For whoever is numbering the locks.
  uint64_t key;         // No other lock that exists at the same time has it.
  Time gone = kNever;

  // Once a thread has released it for another, it is a semaphore, and nobody is its holder.
  bool is_handed_over = false;

  [[nodiscard]] bool has(LockTraits trait) const { return (name.traits & trait) != 0; }
};

using LockPointer = std::shared_ptr<Lock>;

// A hold, or a call that asks for one.
struct Use {
  LockPointer lock;
  Ref stack = 0;
  bool shared = false;

  [[nodiscard]] bool excludes(const Use& other) const {
    return lock->key == other.lock->key && !(shared && other.shared);
  }
};

struct Process {
  Serial serial;
  uint32_t pid;  // In its own namespace.
  CodeAddress program;
  const Process* forked_from;
  Time silent_from = kNever;  // It has ended, and by then its last event has been heard.
  uint32_t running_threads = 0;
  bool has_lost_main_thread = false;
  std::unordered_map<uint64_t, LockPointer> locks{};       // By address.
  std::unordered_map<uint64_t, struct Thread*> handles{};  // The latest with each pthread_t.
};

struct Thread {
  struct Join {
    Time at;
    const Thread* thread;
  };

  Process* process = nullptr;  // Null until it has started.
  uint32_t tid = 0;
  decltype(ThreadName::text) name{};

  const Thread* creator = nullptr;
  Time created = 0;
  Time passed_on = 0;  // When it last created a thread, or was joined.
  bool is_joined = false;
  Thread* joining = nullptr;
  std::vector<Join> joins;

  std::vector<Use> holds;  // As of its latest event that has a depth.
};

// A moment in a thread.
struct Moment {
  const Thread* thread;
  Time at;
};

// False if they are of one thread, or if creating and joining threads puts one before the other.
// Nothing else counts: a semaphore that orders them in this run may not in the next.
bool may_coincide(Moment one, Moment other);

class Model {
 public:
  Thread& thread(Serial serial) { return threads_[serial]; }
  void start(Thread& thread, const ThreadName& name);

  // The lock of a call that is being made. Any other at its address is gone.
  LockPointer lock_in_use(const Thread& thread, const LockEvent& on, Time now);

  // That of a hold, which may be left from a lock that is gone.
  LockPointer lock_held(const Thread& thread, const LockEvent& on, Time now);

  void note_first_use(const Thread& thread, const LockEvent& on, Time now);
  void forget(const Thread& thread, const LockName& name, Time now);

  // Forgets the locks of those that have ended, once their events are out of the ring. Returns
  // them.
  std::vector<const Process*> forget_ended_processes(const std::set<uint32_t>& live_pids, Time now);

  // From now on a lock that is not known is made up for each event.
  void stop_growing() { is_growing_ = false; }

  [[nodiscard]] size_t process_count() const { return processes_.size(); }
  [[nodiscard]] size_t thread_count() const { return threads_.size(); }
  [[nodiscard]] size_t bytes() const;

 private:
  using Locks = std::unordered_map<uint64_t, LockPointer>;

  std::pair<Locks&, uint64_t> place_of(const Thread& thread, const LockName& name);
  LockPointer make_lock(const Thread& thread, const LockEvent& on);

  std::unordered_map<Serial, Thread> threads_;
  std::unordered_map<Serial, Process> processes_;
  std::vector<Process*> running_;
  Locks shared_locks_;  // By stamp.
  size_t lock_count_ = 0;
  bool is_growing_ = true;
};

}  // namespace mw::checker
