// Jobs go from an io_uring event loop to worker threads and back: through two monitors, and through
// the usual mutexes, condition variable and eventfd. A job is no work, so this times the hand-off.
// It takes Google Benchmark's flags.
#include <benchmark/benchmark.h>
#include <markword/uring.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <deque>
#include <markword/markword.hpp>
#include <numeric>
#include <thread>
#include <vector>

namespace {

using Job = int64_t;
using Batch = std::vector<Job>;
constexpr Job kQuit = -1;

class Ring {
 public:
  Ring() {
    if (const int error = -io_uring_queue_init(8, &ring_, 0); error != 0) {
      throw std::system_error(error, std::generic_category(), "cannot set up io_uring");
    }
  }
  ~Ring() { io_uring_queue_exit(&ring_); }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  io_uring* get() { return &ring_; }

  io_uring_cqe wait() {
    io_uring_cqe* next = nullptr;
    do {
      io_uring_submit_and_wait(&ring_, 1);
    } while (io_uring_peek_cqe(&ring_, &next) != 0);
    const io_uring_cqe cqe = *next;
    io_uring_cqe_seen(&ring_, next);
    return cqe;
  }

 private:
  io_uring ring_{};
};

// At its best: only the push that finds the queue empty writes, and it does so outside the lock.
class Usual {
 public:
  ~Usual() { close(eventfd_); }

  void submit(const Batch& batch) {
    std::unique_lock lock(jobs_mutex_);
    jobs_.insert(jobs_.end(), batch.begin(), batch.end());
    lock.unlock();
    batch.size() == 1 ? has_jobs_.notify_one() : has_jobs_.notify_all();
  }

  Job take() {
    std::unique_lock lock(jobs_mutex_);
    has_jobs_.wait(lock, [this] { return !jobs_.empty(); });
    const Job job = jobs_.front();
    jobs_.pop_front();
    return job;
  }

  void finish(Job job) {
    std::unique_lock lock(done_mutex_);
    const bool first = done_.empty();
    done_.push_back(job);
    lock.unlock();
    if (first) {
      eventfd_write(eventfd_, 1);
    }
  }

  void collect(Batch& batch) {
    while (batch.empty()) {
      io_uring_prep_read(io_uring_get_sqe(ring_.get()), eventfd_, &count_, sizeof count_, 0);
      ring_.wait();
      const std::scoped_lock lock(done_mutex_);
      batch.swap(done_);
    }
  }

 private:
  Ring ring_;
  const int eventfd_ = eventfd(0, 0);
  eventfd_t count_ = 0;
  alignas(128) std::mutex jobs_mutex_;
  std::condition_variable has_jobs_;
  std::deque<Job> jobs_;
  alignas(128) std::mutex done_mutex_;
  Batch done_;
};

template <unsigned Flags>
class Monitors {
 public:
  Monitors() {
    if (const int error = mw_uring_create(&loop_, ring_.get(), Flags); error != 0) {
      throw std::system_error(error, std::generic_category(), "mw_uring_create");
    }
  }
  ~Monitors() { mw_uring_destroy(loop_); }

  void submit(const Batch& batch) {
    complete(mw_uring_enter(loop_, jobs_monitor_.native_handle(), 0));
    jobs_.insert(jobs_.end(), batch.begin(), batch.end());
    batch.size() == 1 ? jobs_monitor_.notify_one() : jobs_monitor_.notify_all();
    jobs_monitor_.unlock();
  }

  Job take() {
    const std::scoped_lock lock(jobs_monitor_);
    jobs_monitor_.wait([this] { return !jobs_.empty(); });
    const Job job = jobs_.front();
    jobs_.pop_front();
    return job;
  }

  void finish(Job job) {
    const std::scoped_lock lock(done_monitor_);
    if (done_.empty()) {
      done_monitor_.notify_one();
    }
    done_.push_back(job);
  }

  void collect(Batch& batch) {
    complete(mw_uring_enter(loop_, done_monitor_.native_handle(), 0));
    while (done_.empty()) {
      complete(mw_uring_wait(loop_, done_monitor_.native_handle(), 0));
    }
    batch.swap(done_);
    done_monitor_.unlock();
  }

 private:
  void complete(int status) {
    mw_uring_completion_t completion;
    while (status == EINPROGRESS && mw_uring_next(loop_, &completion) != 0) {
      const io_uring_cqe cqe = ring_.wait();
      mw_uring_claim(loop_, &cqe);
    }
  }

  Ring ring_;
  mw_uring_t* loop_ = nullptr;
  alignas(128) markword::Monitor jobs_monitor_;
  std::deque<Job> jobs_;
  alignas(128) markword::Monitor done_monitor_;
  Batch done_;
};

// A job counts the trips that it has made, which checks that none was lost or doubled.
template <class Queues>
void hand_off(benchmark::State& state) {
  Queues queues;
  std::vector<std::jthread> workers(state.range(0));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (Job job = 0; (job = queues.take()) != kQuit;) {
        queues.finish(job + 1);
      }
    });
  }
  Batch batch(state.range(1), 0);
  int64_t submitted = 0;
  for ([[maybe_unused]] auto iteration : state) {
    submitted += std::ssize(batch);
    queues.submit(batch);
    batch.clear();
    queues.collect(batch);
  }
  int64_t trips = 0;
  for (int64_t missing = state.range(1);; queues.collect(batch)) {
    trips = std::accumulate(batch.begin(), batch.end(), trips);
    missing -= std::ssize(batch);
    if (missing <= 0) {
      break;
    }
    batch.clear();
  }
  queues.submit(Batch(workers.size(), kQuit));
  if (trips != submitted) {
    state.SkipWithError("a job was lost or doubled");
  }
  state.SetItemsProcessed(trips);
}

void shapes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"workers", "in_flight"})->Args({1, 1})->Args({1, 64})->Args({4, 1});
  benchmark->Args({4, 64})->MeasureProcessCPUTime()->UseRealTime();
}

BENCHMARK(hand_off<Usual>)->Name("mutex+eventfd")->Apply(shapes);
BENCHMARK(hand_off<Monitors<0>>)->Name("markword")->Apply(shapes);
BENCHMARK(hand_off<Monitors<MW_URING_EVENTFD>>)->Name("markword+eventfd")->Apply(shapes);

}  // namespace

BENCHMARK_MAIN();
