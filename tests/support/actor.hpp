// A thread that runs the commands it is given, so that a test can script an interleaving.
#pragma once

#include <markword/markword.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "tests/support/await.hpp"
#include "tests/support/options.hpp"

namespace mw::test {

// Takes one command at a time, and sleeps between them. Destroying it joins the thread.
class Actor {
 public:
  using Command = std::function<int()>;

  Actor() {
    run([this] {
      tid_ = gettid();
      id_ = mw_self();
      return 0;
    });
  }

  ~Actor() {
    finish();
    start(nullptr);
    thread_.join();
  }

  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;

  [[nodiscard]] pid_t tid() const { return tid_; }
  [[nodiscard]] mw_thread_t id() const { return id_; }
  [[nodiscard]] bool is_done() const { return phase_ == Phase::done; }

  void start(Command command) {
    const std::lock_guard lock(mutex_);
    command_ = std::move(command);
    phase_ = Phase::given;
    wake_.notify_one();
  }

  // Returns once the command has parked on a monitor: true, or has ended instead: false. Sleep
  // alone would not show that the thread has joined a queue, so the runtime must count a park too.
  bool start_and_park(Command command) {
    const Tally parks("parks");
    start(std::move(command));
    await("a thread to park", [&] {
      return is_done() || (phase_ == Phase::running && parks.count() > 0 && is_asleep());
    });
    return !is_done();
  }

  // Waits for the command's result.
  int finish() {
    await("a command to end", [this] { return is_done(); });
    return result_;
  }

  int run(Command command) {
    start(std::move(command));
    return finish();
  }

  // The same for a call such as mw_enter.
  using Call = int (*)(mw_monitor_t*);
  int run(Call call, mw_monitor_t& monitor) { return run(std::bind_front(call, &monitor)); }
  bool start_and_park(Call call, mw_monitor_t& monitor) {
    return start_and_park(std::bind_front(call, &monitor));
  }

  [[nodiscard]] bool is_asleep() const { return thread_state(tid_) == 'S'; }

 private:
  enum class Phase : uint8_t { given, running, done };

  Command next_command() {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return phase_ == Phase::given; });
    return std::exchange(command_, nullptr);
  }

  void serve() {
    while (const Command command = next_command()) {
      phase_ = Phase::running;
      result_ = command();
      phase_ = Phase::done;
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  Command command_;
  std::atomic<Phase> phase_ = Phase::done;
  int result_ = 0;
  pid_t tid_ = 0;
  mw_thread_t id_ = 0;
  std::thread thread_{[this] { serve(); }};
};

}  // namespace mw::test
