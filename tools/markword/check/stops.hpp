// The threads that are asleep at present, and the deadlocks among them.
#pragma once

#include "tools/markword/check/finding.hpp"

namespace mw::checker {

// A thread's holds stay as they are for as long as this lasts.
struct Stop {
  Action action;
  Use call;  // For a wait, its lock is the one that it has given up, and needs back.
  uint64_t condition = 0;
  bool is_timed = false;
  Clock::time_point since;

  [[nodiscard]] bool has_given_up(const Use& hold) const {
    return action == Action::waits && call.lock && hold.lock->key == call.lock->key;
  }
};

struct Deadlock {
  enum Shape : uint8_t {
    cycle,
    orphan,      // A thread waits for a lock whose holder has exited.
    standstill,  // Every thread that a process is known to have waits, and one for a lock.
  };

  Finding finding;
  Shape shape;
  Clock::time_point since;
};

class Stops {
 public:
  void begin(const Thread& thread, Stop stop) { stops_[&thread] = std::move(stop); }
  void end(const Thread& thread) { stops_.erase(&thread); }
  void note_exit(const Thread& thread) { leavers_.push_back(&thread); }  // It leaves locks held.
  void forget(const Process& process);
  void restart_clocks(const Finding& deadlock);

  [[nodiscard]] const Stop* of(const Thread& thread) const;

  // The threads that sleep for a lock which `hold` keeps them from.
  [[nodiscard]] std::vector<Part> held_up_by(const Use& hold) const;

  [[nodiscard]] const auto& all() const { return stops_; }

  // A thread tells that it has woken a moment later, so these count only once they have lasted.
  [[nodiscard]] std::vector<Deadlock> deadlocks() const;

 private:
  void add_orphans(std::vector<Deadlock>& found) const;
  void add_standstills(std::vector<Deadlock>& found) const;

  std::unordered_map<const Thread*, Stop> stops_;
  std::vector<const Thread*> leavers_;
};

}  // namespace mw::checker
