// A thread pool with a bounded queue and cancellation. One monitor guards it all. Producers and
// workers each wait on a condition of their own, and drain() awaits a predicate that nobody
// notifies.
#include <deque>
#include <functional>
#include <iostream>
#include <markword/markword.hpp>
#include <stop_token>
#include <thread>
#include <vector>

class ThreadPool {
 public:
  // Its token tells a running task that the pool is being destroyed.
  using Task = std::function<void(const std::stop_token&)>;

  ThreadPool(int threads, size_t capacity) : capacity_(capacity) {
    while (threads-- > 0) {
      workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }

  // Stops all the workers before it joins any. Tasks that have not begun are dropped.
  ~ThreadPool() {
    for (std::jthread& worker : workers_) {
      worker.request_stop();
    }
  }

  // Waits for room in the queue. False if the caller was asked to stop first.
  bool submit(Task task, const std::stop_token& stop = {}) {
    const std::scoped_lock lock(monitor_);
    if (!has_room_.wait(monitor_, stop, [&] { return queue_.size() < capacity_; })) {
      return false;
    }
    queue_.push_back(std::move(task));
    has_task_.notify_one();
    return true;
  }

  // Waits until every task has run. False if that takes too long.
  bool drain(std::chrono::milliseconds timeout) {
    const std::scoped_lock lock(monitor_);
    return monitor_.await_for(timeout, [&] { return queue_.empty() && running_ == 0; });
  }

 private:
  void work(const std::stop_token& stop) {
    std::unique_lock lock(monitor_);
    while (has_task_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
      const Task task = std::move(queue_.front());
      queue_.pop_front();
      has_room_.notify_one();
      ++running_;
      lock.unlock();
      task(stop);
      lock.lock();
      --running_;
    }
  }

  markword::Monitor monitor_;
  markword::Condition has_task_;
  markword::Condition has_room_;
  std::deque<Task> queue_;
  size_t capacity_;
  int running_ = 0;
  std::vector<std::jthread> workers_;  // Last, so that they are joined before the rest goes.
};

using namespace std::chrono_literals;

static void add_up() {
  markword::Synchronized<long> sum;
  ThreadPool pool(3, 8);
  for (int number = 1; number <= 10'000; ++number) {
    pool.submit([&sum, number](const std::stop_token&) { *sum.lock() += number; });
  }
  if (pool.drain(1min)) {
    std::cout << "sum of 1 to 10000: " << *sum.lock() << '\n';
  }
}

static void cancel() {
  const auto endless = [](const std::stop_token& stop) {
    markword::Monitor monitor;
    const std::scoped_lock lock(monitor);
    monitor.await(stop, [] { return false; });
    std::cout << "the running task was stopped\n";
  };
  const auto waiting = [](const std::stop_token&) { std::cout << "a queued task ran\n"; };

  ThreadPool pool(1, 1);
  pool.submit(endless);
  pool.submit(waiting);  // The worker is busy now, and the queue is full.
  const std::jthread producer([&](const std::stop_token& stop) {
    std::cout << (pool.submit(waiting, stop) ? "submitted\n" : "the producer gave up\n");
  });
  std::cout << (pool.drain(10ms) ? "drained\n" : "not drained in time\n");
}

int main() {
  add_up();
  cancel();
}
