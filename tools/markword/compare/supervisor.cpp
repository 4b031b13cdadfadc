#include "tools/markword/compare/supervisor.hpp"

#include <sys/signalfd.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "tools/markword/failure.hpp"

namespace mw::compare {

Supervisor::Supervisor(Seconds patience) : patience_(patience) {
  (void)std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, there would be no status to wait for.
  sigset_t held{};
  sigemptyset(&held);
  pthread_sigmask(SIG_BLOCK, nullptr, &mask_);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN &&
        sigismember(&mask_, number) == 0) {
      sigaddset(&held, number);
    }
  }
  signals_ = OwnedDescriptor(signalfd(-1, &held, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!signals_) {
    fail("cannot watch for signals: {}", error_text());
  }
  pthread_sigmask(SIG_BLOCK, &held, nullptr);
}

Supervisor::~Supervisor() {
  jobs_.clear();
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

Job& Supervisor::start(const Task& task) {
  heed_signals();
  return jobs_.emplace_back(task, mask_);
}

bool Supervisor::await(const std::function<bool()>& is_done, Seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!is_done()) {
    const Seconds left = deadline - std::chrono::steady_clock::now();
    if (left.count() <= 0) {
      return false;
    }
    std::vector<pollfd> watched{{signals_.get(), POLLIN, 0}};
    for (const Job& job : jobs_) {
      if (!job.is_over()) {
        std::ranges::copy(job.descriptors(), std::back_inserter(watched));
      }
    }
    poll(watched.data(), watched.size(), static_cast<int>(std::ceil(1000 * left.count())));
    heed_signals();
    for (Job& job : jobs_) {
      if (!job.is_over()) {
        job.collect();
      }
    }
  }
  return true;
}

bool Supervisor::stop(Job& job) {
  job.send(SIGTERM);
  job.send(SIGCONT);
  const bool has_obeyed = await([&] { return job.is_over(); }, patience_);
  job.kill();
  return has_obeyed;
}

// The first signal winds the jobs down, the newest first. A key after that kills them at once.
void Supervisor::heed_signals() {
  signalfd_siginfo sent{};
  if (read(signals_.get(), &sent, sizeof sent) <= 0) {
    return;
  }
  const int number = static_cast<int>(sent.ssi_signo);
  const bool is_key = sent.ssi_code == SI_KERNEL && number != SIGHUP;
  if (interruption_ == 0) {
    interruption_ = number;
    for (Job& job : std::views::reverse(jobs_)) {
      if (!job.is_server()) {
        if (!is_key) {  // Or they have had it.
          job.send(number);
        }
        await([&] { return job.exit().has_value(); }, patience_);
      }
      stop(job);
    }
  } else if (!is_key) {
    return;
  }
  throw Interruption{interruption_};
}

}  // namespace mw::compare
