// What a monitor does, as plain data with no threads in it. Threads are small numbers.
#pragma once

#include <algorithm>
#include <cerrno>
#include <deque>
#include <map>
#include <optional>
#include <set>

namespace mw::test {

class ReferenceMonitor {
 public:
  using Result = std::optional<int>;  // Empty if the call blocks.

  [[nodiscard]] bool is_held_by(int thread) const { return depth_ > 0 && owner_ == thread; }
  [[nodiscard]] bool is_free() const { return depth_ == 0; }
  [[nodiscard]] bool is_idle() const { return is_free() && blocked_.empty(); }
  [[nodiscard]] bool has_entrants() const { return blocked_.size() > wait_set_.size(); }
  [[nodiscard]] bool is_blocked(int thread) const { return blocked_.contains(thread); }
  [[nodiscard]] bool is_waiting(int thread) const {
    return std::count(wait_set_.begin(), wait_set_.end(), thread) > 0;
  }

  int try_enter(int thread, int refusal) {
    if (!is_free() && !is_held_by(thread)) {
      return refusal;
    }
    owner_ = thread;
    ++depth_;
    return 0;
  }

  Result enter(int thread) {
    if (try_enter(thread, EBUSY) == 0) {
      return 0;
    }
    blocked_[thread] = {1, 0};
    return std::nullopt;
  }

  int exit(int thread) {
    if (!is_held_by(thread)) {
      return EPERM;
    }
    --depth_;
    return 0;
  }

  Result yield(int thread) {
    if (!is_held_by(thread)) {
      return EPERM;
    }
    return has_entrants() ? step_aside() : 0;
  }

  // An expired wait is modelled only where no other thread can get in.
  Result wait(int thread, bool expired) {
    if (!is_held_by(thread)) {
      return EPERM;
    }
    if (take_interrupt(thread)) {
      return EINTR;
    }
    if (expired) {
      return ETIMEDOUT;
    }
    wait_set_.push_back(thread);
    return step_aside();
  }

  int notify(int thread, size_t most) {
    if (!is_held_by(thread)) {
      return EPERM;
    }
    wait_set_.erase(wait_set_.begin(), wait_set_.begin() + std::min(most, wait_set_.size()));
    return 0;
  }

  void interrupt(int thread) {
    if (std::erase(wait_set_, thread) > 0) {
      blocked_.at(thread).result = EINTR;
    } else {
      interrupted_.insert(thread);
    }
  }

  bool take_interrupt(int thread) { return interrupted_.erase(thread) > 0; }

  // Gives the free monitor to an entrant, and returns the result of the call that blocked.
  int admit(int thread) {
    const Blocked call = blocked_.extract(thread).mapped();
    owner_ = thread;
    depth_ = call.depth;
    return call.result;
  }

 private:
  struct Blocked {
    int depth;
    int result;
  };

  Result step_aside() {
    blocked_[owner_] = {depth_, 0};
    depth_ = 0;
    return std::nullopt;
  }

  int owner_ = 0;
  int depth_ = 0;
  std::map<int, Blocked> blocked_;  // Entrants and waiters.
  std::deque<int> wait_set_;
  std::set<int> interrupted_;
};

}  // namespace mw::test
