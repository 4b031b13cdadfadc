// For programs that markword dump is to look at. They say "ready", and run until stdin ends.
#pragma once

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "tests/support/await.hpp"

namespace mw::test {

// Returns once the new thread has gone to sleep for the first time.
inline pid_t start_until_asleep(const char* name, std::function<void()> body) {
  const auto tid = std::make_shared<std::atomic<pid_t>>(0);
  std::thread([=, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    *tid = gettid();
    body();
  }).detach();
  await("a thread to start", [&] { return *tid != 0; });
  await_asleep(*tid);
  return *tid;
}

// Threads that each take a lock, meet, and then block. open() returns once all are asleep again.
class Meeting {
 public:
  void start(const char* name, std::function<void()> body) {
    threads_.push_back(start_until_asleep(name, std::move(body)));
  }

  void meet() {
    await("the others", [&] { return open_.load(); });
    ++passed_;
  }

  void open() {
    open_ = true;
    await("all to pass", [&] { return passed_ == threads_.size(); });
    for (const pid_t tid : threads_) {
      await_asleep(tid);
    }
  }

 private:
  std::vector<pid_t> threads_;
  std::atomic<bool> open_ = false;
  std::atomic<size_t> passed_ = 0;
};

inline void serve() {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // Or Yama would allow only an ancestor.
  std::puts("ready");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}

using Scenes = std::map<std::string, void (*)()>;

[[noreturn]] inline void play(const Scenes& scenes, const char* name) {
  scenes.at(name)();
  std::fflush(stdout);
  _exit(0);
}

}  // namespace mw::test
