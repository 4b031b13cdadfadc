// For programs that markword dump is to look at. They say "ready", and run until stdin ends.
#pragma once

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "tests/support/await.hpp"

namespace mw::test {

// Returns once the new thread has gone to sleep for the first time. It can be joined.
inline pid_t start_until_asleep(const char* name, std::function<void()> body) {
  const auto tid = std::make_shared<std::atomic<pid_t>>(0);
  static auto& threads = *new std::vector<std::thread>;
  threads.emplace_back([=, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    *tid = gettid();
    body();
  });
  await("a thread to start", [&] { return *tid != 0; });
  await_asleep(*tid);
  return *tid;
}

// A signal handler takes the thread out of `wait`, and it then sleeps for good.
inline void jump_out_of(const char* name, void (*wait)()) {
  static sigjmp_buf escape;
  static std::atomic<pid_t> escaped;
  std::signal(SIGUSR1, [](int) { siglongjmp(escape, 1); });
  const pid_t tid = start_until_asleep(name, [=] {
    if (sigsetjmp(escape, 1) == 0) {
      wait();
    }
    escaped = gettid();
    pause();
  });
  tgkill(getpid(), tid, SIGUSR1);
  await("the jump", [=] { return escaped == tid; });
  await_asleep(tid);
}

// Runs `ancestor` in a thread, and then `heir` in one with the same id. Only for the first process
// of a PID namespace, where nobody else takes ids.
inline void start_heir(const char* name, void (*ancestor)(), const std::function<void()>& heir) {
  pid_t tid = 0;
  std::thread([&] { tid = gettid(), ancestor(); }).join();
  // The kernel frees an id some time after the join has returned.
  for (std::atomic<pid_t> given = 0; given != tid;) {
    std::ofstream("/proc/sys/kernel/ns_last_pid") << tid - 1;
    given = 0;
    std::thread([=, &given] {
      pthread_setname_np(pthread_self(), name);
      given = gettid();
      if (gettid() == tid) {
        heir();
      }
    }).detach();
    await("a thread to start", [&] { return given != 0; });
    if (given != tid) {
      await_reaped(given);
    }
  }
  await_asleep(tid);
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
