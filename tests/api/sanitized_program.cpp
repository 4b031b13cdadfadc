// A user's program, for ThreadSanitizer. It is correct unless an argument names a mistake to make.
#include <atomic>
#include <markword/markword.hpp>
#include <string_view>
#include <thread>

namespace {

using markword::Monitor;
using namespace std::chrono_literals;

template <class First, class Second>
void together(First first, Second second) {
  std::thread thread(first);
  second();
  thread.join();
}

void every_way_to_enter() {
  Monitor monitor;
  int count = 0;
  const auto work = [&] {
    for (int i = 0; i < 1000; ++i) {
      if (i % 3 == 0 || !(i % 3 == 1 ? monitor.try_lock() : monitor.try_lock_for(1us))) {
        monitor.lock();
      }
      const std::scoped_lock outer(std::adopt_lock, monitor);
      MW_GUARD(monitor.native_handle());
      ++count;
      monitor.yield();
      ++count;
    }
  };
  together(work, work);
}

void take_turns_at_depth() {
  Monitor monitor;
  int turn = 0;
  const auto play = [&](int side) {
    const std::scoped_lock outer(monitor);
    const std::scoped_lock inner(monitor);
    for (int i = 0; i < 100; ++i) {
      while (!monitor.wait_for(20us, [&] { return turn % 2 == side; })) {
      }
      ++turn;
      monitor.notify_one();
    }
  };
  together([&] { play(0); }, [&] { play(1); });
}

// One side awaits, so the other tests that predicate as it exits or waits.
void await_and_condition() {
  Monitor monitor;
  markword::Condition turned;
  int turn = 0;
  const auto play = [&](int side) {
    const auto is_mine = [&] { return turn % 2 == side; };
    for (int i = 0; i < 100; ++i) {
      const std::scoped_lock lock(monitor);
      side == 0 ? monitor.await(is_mine) : turned.wait(monitor, is_mine);
      ++turn;
      turned.notify_one();
    }
  };
  together([&] { play(0); }, [&] { play(1); });
}

void read_and_write() {
  markword::Synchronized<int, markword::SharedMutex> value;
  const auto work = [&] {
    for (int i = 0; i < 300; ++i) {
      int sum = 0;
      if (const auto outer = value.try_lock_shared_for(1us)) {
        sum = *outer + *value.lock_shared();
      }
      if (const auto target = i % 2 == 0 ? value.lock() : value.try_lock()) {
        *target = sum / 2 + 1;
      }
    }
  };
  together(work, work);
}

// As in Java, what precedes an interrupt happens before its discovery.
void publish_by_interrupt() {
  const markword::ThreadId waiter = markword::this_thread::get_id();
  int message = 0;
  together(
      [&] {
        message = 1;
        markword::interrupt(waiter);
      },
      [&] {
        mw_monitor_t monitor = MW_MONITOR_INIT;
        MW_GUARD(&monitor);
        message += mw_wait(&monitor);
      });
}

void free_right_after_release() {
  for (int i = 0; i < 50; ++i) {
    auto* references = new markword::Synchronized<int>(2);
    const auto drop = [=] {
      if (references->with_lock([](int& count) { return --count; }) == 0) {
        delete references;
      }
    };
    together(drop, drop);
  }
}

// The object changes entries as others push it out, and its first bytes are written under the lock.
void lock_by_address() {
  static char others[20000];
  long count = 0;
  const auto work = [&] {
    for (int i = 0; i < 2; ++i) {
      {
        const auto lock = markword::synchronized(&count);
        ++count;
        lock->wait_for(10us);
        ++count;
      }
      for (const char& other : others) {
        const markword::MonitorOf monitor(&other);
      }
    }
  };
  together(work, work);
}

// The loser reads what the winner wrote before it forwarded the object.
void race_to_forward() {
  struct Object {
    Monitor header;
    int field = 0;
  } old, copies[2];
  const auto collect = [&](Object& copy) {
    copy.field = 1;
    const volatile int field = reinterpret_cast<Object&>(old.header.forward(copy.header)).field;
    static_cast<void>(field);
  };
  together([&] { collect(copies[0]); }, [&] { collect(copies[1]); });
}

// Two threads each add one, under a guard that `guard_for` gives them.
template <class GuardFor>
void add_under(GuardFor guard_for) {
  static volatile int total;
  const auto add = [&](int side) {
    const auto guard = guard_for(side);
    total = total + 1;
  };
  std::atomic<bool> first_is_done = false;  // Relaxed, so that it orders nothing.
  together(
      [&] {
        add(0);
        first_is_done.exchange(true, std::memory_order_relaxed);  // Helgrind reports a store.
      },
      [&] {
        while (!first_is_done.load(std::memory_order_relaxed)) {
        }
        add(1);
      });
}

void lock_in_order(Monitor& first, Monitor& second) {
  const std::scoped_lock outer(first);
  const std::scoped_lock inner(second);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mistake = argc > 1 ? argv[1] : "";
  Monitor monitors[2];
  if (mistake == "race") {
    add_under([&](int side) { return std::scoped_lock(monitors[side]); });
  } else if (mistake == "readers") {
    markword::SharedMutex mutex;
    add_under([&](int) { return std::shared_lock(mutex); });
  } else if (mistake == "inversion") {
    lock_in_order(monitors[0], monitors[1]);
    lock_in_order(monitors[1], monitors[0]);
  } else {
    add_under([](int) { return std::scoped_lock(markword::class_monitor<int>()); });
    every_way_to_enter();
    take_turns_at_depth();
    await_and_condition();
    read_and_write();
    publish_by_interrupt();
    free_right_after_release();
    lock_by_address();
    race_to_forward();
  }
}
