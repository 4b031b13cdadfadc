// Finds threads that wait on a condition while they hold a lock that its signaller needs.
//
// A signaller needs the lock if it holds it as it signals, or if it was asleep for it when the wait
// ran out. A wait that was woken all the same had another signaller. It counts only against a
// thread that does nothing with the condition but signal it under that lock.
#pragma once

#include <map>

#include "tools/markword/check/stops.hpp"

namespace mw::checker {

class Conditions {
 public:
  explicit Conditions(std::vector<Finding>& findings) : findings_(findings) {}

  void note_wait(const Thread& thread, const Stop& wait, Time now);
  void note_end_of_wait(const Thread& thread, const Stop& wait, bool woken, const Stops& stops);
  void note_signal(const Thread& thread, uint64_t condition, Ref stack, Time now);

  // Each gives its verdict on the conditions that it forgets.
  void forget(const Process& process, uint64_t condition);
  void forget(const Process& process);
  void forget_all();

  [[nodiscard]] size_t bytes() const;

 private:
  // A lock that a thread has held in such a call.
  struct Holding {
    Use hold;
    Ref stack;
    Time at;                      // The latest.
    bool is_always_held = false;  // In each of its signals.
    bool was_woken = false;
    std::vector<Part> held_up{};
  };

  struct Party {
    const Thread* thread;
    Ref signal_stack = 0;
    bool has_signalled = false;
    bool has_waited = false;
    std::vector<Holding> in_waits{};
    std::vector<Holding> in_signals{};
  };

  using Parties = std::vector<Party>;
  using Table = std::map<std::pair<Serial, uint64_t>, Parties>;

  Party& party_of(const Thread& thread, uint64_t condition);
  void judge(const Parties& parties);
  void forget(Table::iterator first, Table::iterator last);

  std::vector<Finding>& findings_;
  Table conditions_;
};

}  // namespace mw::checker
