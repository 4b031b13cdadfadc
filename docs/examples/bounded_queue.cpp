// A blocking queue of limited size, written as in Java: one monitor, wait and notify_all.
#include <deque>
#include <iostream>
#include <markword/markword.hpp>
#include <optional>
#include <thread>
#include <vector>

template <class T>
class BoundedQueue {
 public:
  explicit BoundedQueue(size_t capacity) : capacity_(capacity) {}

  void put(T item) {
    const std::scoped_lock lock(monitor_);
    monitor_.wait([&] { return items_.size() < capacity_; });
    items_.push_back(std::move(item));
    monitor_.notify_all();  // Producers and consumers share the wait set, so one is not enough.
  }

  // Empty once the queue is closed and drained.
  std::optional<T> take() {
    const std::scoped_lock lock(monitor_);
    monitor_.wait([&] { return !items_.empty() || closed_; });
    if (items_.empty()) {
      return std::nullopt;
    }
    T item = std::move(items_.front());
    items_.pop_front();
    monitor_.notify_all();
    return item;
  }

  void close() {
    const std::scoped_lock lock(monitor_);
    closed_ = true;
    monitor_.notify_all();
  }

 private:
  markword::Monitor monitor_;
  std::deque<T> items_;
  size_t capacity_;
  bool closed_ = false;
};

int main() {
  BoundedQueue<int> queue(8);
  markword::Synchronized<long> sum;

  std::vector<std::thread> consumers(3);
  for (std::thread& consumer : consumers) {
    consumer = std::thread([&] {
      while (const std::optional<int> number = queue.take()) {
        *sum.lock() += *number;
      }
    });
  }
  for (int number = 1; number <= 10'000; ++number) {
    queue.put(number);
  }
  queue.close();
  for (std::thread& consumer : consumers) {
    consumer.join();
  }
  std::cout << "sum of 1 to 10000: " << *sum.lock() << '\n';
}
