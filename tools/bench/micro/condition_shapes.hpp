// Shapes in which threads wait for each other. They signal while they hold the mutex.
#pragma once

#include <array>
#include <optional>
#include <utility>

#include "harness.hpp"

namespace mw::bench {

// In place of a condition, for a mutex that can await a predicate.
struct Unsignalled {
  void signal(auto& /*held*/) {}
  void broadcast(auto& /*held*/) {}
};

template <class Mutex, class Ready>
void lock_when(Worker& worker, Mutex& mutex, Unsignalled& /*condition*/, Ready ready) {
  worker.wait_for([&] { mutex.lock_when(ready); });
}

template <class Mutex, class Condition, class Ready>
void lock_when(Worker& worker, Mutex& mutex, Condition& condition, Ready ready) {
  worker.wait_for([&] {
    mutex.lock();
    while (!ready()) {
      condition.wait(mutex);
    }
  });
}

// Each pair of threads takes turns. One operation is one turn.
template <class Mutex, class Condition>
void ping_pong(Run& run) {
  struct alignas(kCacheLine) Table {
    Mutex mutex;
    Condition turned;
    uint64_t turns = 0;
    bool over = false;
  };
  std::vector<Table> tables(run.threads() / 2);
  run.on_team([&](Worker& worker) {
    Table& table = tables[worker.index() / 2];
    const uint64_t side = worker.index() % 2;
    uint64_t done = 0;
    for (bool over = false; !over; ++done) {
      lock_when(worker, table.mutex, table.turned, [&] { return table.turns % 2 == side; });
      Run::check(table.turns++ == 2 * done + side, "a turn out of order");
      over = table.over = table.over || (side == 0 && !worker.running());
      table.turned.signal(table.mutex);
      table.mutex.unlock();
    }
    return done;
  });
}

template <class Mutex, class Condition, class Item, size_t Capacity>
class alignas(kCacheLine) BoundedQueue {
 public:
  explicit BoundedQueue(int producers) : producers_(producers) {}

  void push(Worker& worker, Item item) {
    lock_when(worker, mutex_, not_full_, [&] { return tail_ - head_ < Capacity; });
    items_[tail_++ % Capacity] = std::move(item);
    not_empty_.signal(mutex_);
    mutex_.unlock();
  }

  // Empty once every producer has finished and every item has been taken.
  std::optional<Item> pop(Worker& worker) {
    std::optional<Item> item;
    lock_when(worker, mutex_, not_empty_, [&] { return head_ != tail_ || producers_ == 0; });
    if (head_ != tail_) {
      item = std::move(items_[head_++ % Capacity]);
      not_full_.signal(mutex_);
    }
    mutex_.unlock();
    return item;
  }

  void finish_producing() {
    mutex_.lock();
    --producers_;
    not_empty_.broadcast(mutex_);
    mutex_.unlock();
  }

 private:
  Mutex mutex_;
  size_t head_ = 0;
  size_t tail_ = 0;
  int producers_;
  Condition not_empty_;
  Condition not_full_;
  std::array<Item, Capacity> items_{};
};

// Half of the threads produce and half consume. One operation is one push or one pop.
template <class Mutex, class Condition>
void bounded_queue(Run& run) {
  BoundedQueue<Mutex, Condition, uint64_t, 64> queue(run.threads() / 2);
  std::atomic<uint64_t> balance = 0;
  run.on_team([&](Worker& worker) {
    uint64_t done = 0;
    uint64_t sum = 0;
    if (worker.index() % 2 == 0) {
      for (; worker.running(); ++done) {
        const uint64_t item = worker.random();
        queue.push(worker, item);
        sum += item;
      }
      queue.finish_producing();
    } else {
      for (; const auto item = queue.pop(worker); ++done) {
        sum -= *item;
      }
    }
    balance += sum;
    return done;
  });
  Run::check(balance == 0, "an item was lost or delivered twice");
}

// Producers create objects that each have a lock, take it `Uses` times, and pass them on in batches
// to consumers, who take it once and free them. One operation is one object made or consumed.
template <class Mutex, class Condition, int Uses>
void hand_over(Run& run) {
  struct Object {
    Mutex mutex;
    int uses = 0;

    int use(Worker& worker) {
      worker.lock(mutex);
      const int result = ++uses;
      mutex.unlock();
      return result;
    }
  };
  constexpr size_t kBatchSize = 1000;
  using Batch = std::vector<Object>;
  BoundedQueue<Mutex, Condition, Batch, 16> queue(run.threads() / 2);
  const auto produce = [&](Worker& worker) {
    uint64_t done = 0;
    for (; worker.running(); done += kBatchSize) {
      Batch batch(kBatchSize);
      for (Object& object : batch) {
        while (object.use(worker) < Uses) {
        }
      }
      queue.push(worker, std::move(batch));
    }
    queue.finish_producing();
    return done;
  };
  const auto consume = [&](Worker& worker) {
    uint64_t done = 0;
    for (; auto batch = queue.pop(worker); done += kBatchSize) {
      for (Object& object : *batch) {
        Run::check(object.use(worker) == Uses + 1, "lost an update");
      }
    }
    return done;
  };
  run.on_team([&](Worker& w) { return w.index() % 2 == 0 ? produce(w) : consume(w); });
}

// Thread 0 announces a round to all the others, and waits until each has answered. One operation is
// one announcement or one answer.
template <class Mutex, class Condition>
void broadcast(Run& run) {
  struct alignas(kCacheLine) {
    Mutex mutex;
    uint64_t round = 0;
    int pending = 0;
    bool over = false;
    Condition announced;
    Condition answered;
  } board;
  run.on_team([&](Worker& worker) {
    uint64_t done = 0;
    for (bool over = false; !over; ++done) {
      if (worker.index() == 0) {
        lock_when(worker, board.mutex, board.answered, [&] { return board.pending == 0; });
        ++board.round;
        board.pending = run.threads() - 1;
        board.over = !worker.running();
        board.announced.broadcast(board.mutex);
      } else {
        lock_when(worker, board.mutex, board.announced, [&] { return board.round != done; });
        Run::check(board.round == done + 1, "missed a round");
        if (--board.pending == 0) {
          board.answered.signal(board.mutex);
        }
      }
      over = board.over;
      board.mutex.unlock();
    }
    return done;
  });
}

}  // namespace mw::bench
