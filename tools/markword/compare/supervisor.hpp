// Runs the jobs of one trial, and sees to it that none outlives the trial.
#pragma once

#include <chrono>
#include <list>

#include "tools/markword/compare/job.hpp"

namespace mw::compare {

using Seconds = std::chrono::duration<double>;

// We were told to end. The jobs were told too, and have ended.
struct Interruption {
  int signal;
};

// While it exists, a signal that would end us makes await() throw an Interruption instead.
class Supervisor {
 public:
  // `patience` is the time that a job gets between SIGTERM and SIGKILL.
  explicit Supervisor(Seconds patience);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  Job& start(const Task& task);

  // Collects what the jobs report until `is_done`, or else returns false after `limit`.
  bool await(const std::function<bool()>& is_done, Seconds limit);

  // False if it had to be killed.
  bool stop(Job& job);

 private:
  void heed_signals();

  Seconds patience_;
  sigset_t mask_{};
  OwnedDescriptor signals_;
  std::list<Job> jobs_;
  int interruption_ = 0;
};

}  // namespace mw::compare
