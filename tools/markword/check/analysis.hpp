// Turns the events of a run into findings.
#pragma once

#include <unordered_set>
#include <utility>

#include "tools/markword/check/conditions.hpp"
#include "tools/markword/check/cycles.hpp"

namespace mw::checker {

// Lock orders that were not checked, or not in full.
struct Omission {
  uint64_t orders = 0;
  Ref first = 0;  // A stack.
};

class Analysis {
 public:
  // Gives the pid that each running process has in its own namespace.
  using LivePids = std::set<uint32_t> (*)();

  Analysis(uint64_t most_bytes, bool any_thread, LivePids live_pids)
      : most_bytes_(most_bytes), live_pids_(live_pids), cycles_(any_thread) {}

  // `now` need only be roughly right.
  void hear(const Event& event, Clock::time_point now);

  // Looks for cycles among the orders. hear() does so too, whenever they have doubled.
  void review() { cycles_.find(orders_, findings_); }

  // Gives the verdicts that had to wait for the whole run.
  void finish();

  std::vector<Finding> take_findings() { return std::exchange(findings_, {}); }

  Stops& stops() { return stops_; }
  [[nodiscard]] size_t orders_kept() const { return orders_kept_; }

  [[nodiscard]] Coverage coverage() const {
    return {model_.process_count(), model_.thread_count(), locks_heard_, orders_heard_};
  }

  // For lack of memory, and of time.
  [[nodiscard]] const std::optional<Omission>& past_limit() const { return past_limit_; }
  [[nodiscard]] Omission unsearched() const {
    return {cycles_.unfinished(), cycles_.first_unfinished()};
  }

 private:
  void hear_of_thread(const Event& event, Thread& thread, Clock::time_point now);
  void hear_of_lock(const Event& event, Thread& thread, Clock::time_point now);
  void keep_holds(Thread& thread, size_t depth);
  Use use_in(const Event& event, const Thread& thread);
  void add_order(const Thread& thread, const Use& wanted, bool is_after_wait);
  void begin_wait(const Event& event, const Thread& thread, Clock::time_point now);
  void resume(const Thread& thread, bool woken);
  void note_exit(Thread& thread);
  void note_misuse(const Event& event, const Thread& thread);
  void tidy();
  [[nodiscard]] size_t bytes() const {
    return model_.bytes() + orders_.bytes() + conditions_.bytes();
  }

  uint64_t most_bytes_;
  LivePids live_pids_;
  Time time_ = 0;
  uint64_t locks_heard_ = 0;
  uint64_t orders_heard_ = 0;
  std::vector<Finding> findings_;
  Model model_;
  Orders orders_;
  CycleFinder cycles_;
  Stops stops_;
  Conditions conditions_{findings_};
  std::unordered_set<uint64_t> misuses_;  // A loop must not flood the findings.

  size_t tidy_bytes_ = 0;
  size_t orders_kept_ = 0;
  std::optional<Omission> past_limit_;
};

}  // namespace mw::checker
