#include <markword/uring.hpp>
#include <string>

#include "tests/uring/fixture.hpp"

namespace mw::test {
namespace {

using markword::Uring;

// Starts at once, and is destroyed with this object.
class Task {
 public:
  struct promise_type {
    Task get_return_object() {
      return Task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {
      try {
        throw;
      } catch (const std::system_error& failure) {
        error = failure.code().value();
      }
    }
    int error = 0;
  };

  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) {
      handle_.destroy();
    }
  }

  void resume() const { handle_.resume(); }
  [[nodiscard]] bool is_done() const { return handle_.done(); }
  [[nodiscard]] int error() const { return handle_.promise().error; }

 private:
  std::coroutine_handle<promise_type> handle_;
};

class Coroutine : public testing::TestWithParam<unsigned> {
 protected:
  // Returns the error that ended it.
  int finish(const Task& task) {
    while (loop.dispatch(), !task.is_done()) {
      ring.sleep();
      ring.reap([this](const io_uring_cqe& cqe) { EXPECT_TRUE(loop.claim(cqe)); });
    }
    return task.error();
  }

  // Holds the monitor until it is resumed by hand.
  Task hold(char name) {
    const auto lock = co_await loop.lock(monitor);
    log += name;
    co_await std::suspend_always();
  }

  Task wait(char name) {
    auto lock = co_await loop.lock(monitor);
    co_await loop.wait(lock);
    log += name;
  }

  void notify() {
    const std::scoped_lock lock(monitor);
    monitor.notify_one();
  }

  void TearDown() override { EXPECT_TRUE(monitor.is_idle()); }

  Ring ring;
  Uring loop{*ring.get(), GetParam()};
  markword::Monitor monitor;
  std::string log;
};
RUN_EACH_WAY(Coroutine);

TEST_P(Coroutine, ExcludesAnotherWhileSuspended) {
  const Task first = hold('a');
  const Task second = hold('b');
  loop.dispatch();
  EXPECT_EQ(log, "a");
  first.resume();
  loop.dispatch();
  EXPECT_EQ(log, "ab");
}

TEST_P(Coroutine, IsNotifiedByAThread) {
  const Task waiter = wait('a');
  const std::jthread notifier([this] { notify(); });
  EXPECT_EQ(finish(waiter), 0);
  EXPECT_EQ(log, "a");
}

TEST_P(Coroutine, TimesOut) {
  const auto body = [this]() -> Task {
    auto lock = co_await loop.try_lock_for(monitor, std::chrono::hours::max());
    const auto by_steady = co_await loop.try_lock_for(monitor, 1ms);
    const auto by_system = co_await loop.try_lock_until(monitor, std::chrono::system_clock::now());
    EXPECT_FALSE(by_steady || by_system);
    const std::cv_status status = co_await loop.wait_for(lock, 1ms);
    EXPECT_EQ(status, std::cv_status::timeout);
    EXPECT_TRUE(lock && monitor.is_held());
  };
  EXPECT_EQ(finish(body()), 0);
}

TEST_P(Coroutine, ThrowsOnceCancelled) {
  std::function<bool()> cancel;
  const auto body = [&](bool waits) -> Task {
    auto lock = co_await loop.lock(monitor);
    auto wait = loop.wait(lock);
    auto entry = loop.lock(monitor);
    cancel = [&] { return wait.cancel() != entry.cancel(); };
    if (waits) {
      co_await wait;
    } else {
      lock = co_await entry;
    }
  };
  for (const bool waits : {false, true}) {
    const Task task = body(waits);
    EXPECT_TRUE(cancel());
    EXPECT_FALSE(cancel());
    EXPECT_EQ(finish(task), ECANCELED);
    EXPECT_FALSE(monitor.is_held());
  }
}

TEST_P(Coroutine, DestroyedWhileSuspendedItTakesNothingWithIt) {
  std::optional notified(wait('a'));
  const Task next = wait('b');
  const Task holder = hold('c');
  std::optional entering(hold('d'));
  monitor.notify_one();
  notified.reset();
  entering.reset();
  EXPECT_TRUE(monitor.is_held()) << "it released another coroutine's hold";
  holder.resume();
  EXPECT_EQ(finish(next), 0);
  EXPECT_EQ(log, "cb");
}

TEST_P(Coroutine, CannotWaitOnAnothersHold) {
  const Task holder = hold('a');
  const auto body = [this]() -> Task {
    Uring::Lock lock(monitor, std::defer_lock);
    co_await loop.wait(lock);
  };
  EXPECT_EQ(finish(body()), EPERM);
  EXPECT_TRUE(monitor.is_held());
}

}  // namespace
}  // namespace mw::test
