// Usage: scenes NAME. Plain pthread programs for markword dump.
#include <sys/epoll.h>
#include <sys/mman.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <mutex>
#include <shared_mutex>

#include "tests/cli/stage.hpp"

using mw::test::await;
using mw::test::Meeting;
using mw::test::serve;
using mw::test::start_until_asleep;

std::mutex red, green, blue, spare;
std::recursive_mutex nested;
std::shared_mutex table, catalog;
std::condition_variable never;
Meeting meeting;

template <class First, class Second>
[[gnu::noinline]] void take_both(First& first, Second& second) {
  const std::lock_guard held(first);
  meeting.meet();
  const std::lock_guard wanted(second);
}

[[gnu::noinline]] void earn_bias(std::mutex& mutex) {
  for (int i = 0; i < 1000; ++i) {
    const std::lock_guard held(mutex);
  }
}

void earn_read_bias(std::shared_mutex& rwlock) {
  for (int i = 0; i < 1000; ++i) {
    const std::shared_lock held(rwlock);
  }
}

void deadlock() {
  meeting.start("ann", [] { take_both(red, green); });
  meeting.start("bob", [] { take_both(green, blue); });
  meeting.start("cy", [] { take_both(blue, red); });
  meeting.start("bystander", [] { take_both(spare, red); });
  meeting.open();
  serve();
}

void two_deadlocks() {
  meeting.start("selfish", [] { take_both(red, red); });
  meeting.start("writer", [] { take_both(table, green); });
  meeting.start("reader", [] {
    const std::lock_guard held(green);
    meeting.meet();
    const std::shared_lock wanted(table);
  });
  meeting.open();
  serve();
}

// Two cycles that share two of their three threads.
void overlapping() {
  for (const char* name : {"left", "right"}) {
    meeting.start(name, [] {
      earn_read_bias(table);
      const std::shared_lock held(table);
      meeting.meet();
      const std::lock_guard wanted(red);
    });
  }
  meeting.start("middle", [] { take_both(red, green); });
  meeting.start("writer", [] { take_both(green, table); });
  meeting.open();
  serve();
}

// The sleeper has been signalled, but cannot have its mutex back.
void signalled() {
  const pid_t sleeper = start_until_asleep("sleeper", [] {
    const std::lock_guard outer(green);
    std::unique_lock inner(red);
    never.wait(inner, [] { return false; });
  });
  start_until_asleep("signaller", [] {
    const std::lock_guard held(red);
    never.notify_one();
    const std::lock_guard wanted(green);
  });
  mw::test::await_asleep(sleeper);
  serve();
}

void holders() {
  start_until_asleep("holder", [] {
    earn_bias(red);
    earn_bias(green);
    red.lock();
    nested.lock();
    nested.lock();
    pause();
  });
  start_until_asleep("idler", [] {
    std::unique_lock held(spare);
    never.wait(held, [] { return false; });
  });
  std::thread([] { blue.lock(); }).join();
  start_until_asleep("orphan", [] { blue.lock(); });
  serve();
}

void readers() {
  start_until_asleep("reader", [] {
    earn_read_bias(table);
    table.lock_shared();
    catalog.lock_shared();
    pause();
  });
  start_until_asleep("writer", [] { table.lock(); });
  start_until_asleep("editor", [] { catalog.lock(); });
  serve();
}

void abandoned() {
  constexpr size_t kPage = 4096;
  auto* page = static_cast<pthread_mutex_t*>(
      mmap(nullptr, kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  pthread_mutex_lock(page);
  munmap(page, kPage);
  red.lock();
  new (&red) std::mutex;
  serve();
}

void hostile_names() {
  for (const char* name : {"\x1b[2Jwipe", "a\nDeadlock", "q\" \xff{}%n"}) {
    const pid_t tid = start_until_asleep("plain", pause);
    std::ofstream("/proc/self/task/" + std::to_string(tid) + "/comm") << name;
  }
  serve();
}

void leaderless() {
  std::thread([] {
    await("the first thread to exit", [] { return mw::test::thread_state(getpid()) == 'Z'; });
    deadlock();
    _exit(0);
  }).detach();
  pthread_exit(nullptr);
}

[[gnu::noinline]] void event_loop(std::atomic<int>& interruptions) {
  const int poller = epoll_create1(0);
  for (epoll_event event{}; epoll_wait(poller, &event, 1, -1) < 0;) {
    ++interruptions;
  }
}

// Prints how often a sleeper was interrupted, how many signals were lost and how many increments.
void bustle() {
  static std::atomic<int> interruptions;
  static std::atomic<long> received;
  std::atomic<bool> done = false;
  long sent = 0;
  long guarded = 0;
  std::atomic<long> increments = 0;
  std::signal(SIGRTMIN, [](int) { ++received; });
  const pid_t loop = start_until_asleep("loop", [] { event_loop(interruptions); });
  std::thread signaller([&] {
    for (; !done; ++sent) {
      raise(SIGRTMIN);
      std::this_thread::yield();
    }
  });
  const auto work = [&] {
    for (int i = 0; i < 20; ++i, ++increments) {
      const std::lock_guard outer(red);
      const std::lock_guard inner(green);
      ++guarded;
      std::this_thread::yield();
    }
  };
  std::thread churner([&] {
    while (!done) {
      const std::array<std::jthread, 3> workers{std::jthread(work), std::jthread(work),
                                                std::jthread(work)};
    }
  });
  serve();
  done = true;
  signaller.join();
  churner.join();
  mw::test::await_asleep(loop);
  std::printf("%d %ld %ld\n", interruptions.load(), sent - received, increments - guarded);
}

int main(int /*argc*/, char** argv) {
  mw::test::play({{"abandoned", abandoned},
                  {"bustle", bustle},
                  {"deadlock", deadlock},
                  {"holders", holders},
                  {"hostile_names", hostile_names},
                  {"leaderless", leaderless},
                  {"overlapping", overlapping},
                  {"readers", readers},
                  {"signalled", signalled},
                  {"two_deadlocks", two_deadlocks}},
                 argv[1]);
}
