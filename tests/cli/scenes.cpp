// Usage: scenes NAME. Plain pthread programs for markword dump.
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <fstream>
#include <mutex>
#include <shared_mutex>

#include "tests/cli/stage.hpp"

using mw::test::await;
using mw::test::jump_out_of;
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

// Threads that wait for what the runtime does not know, with and without a time-out.
void foreign_waits() {
  static uint32_t word;
  static sem_t tickets;
  sem_init(&tickets, 0, 0);
  start_until_asleep("raw", [] { syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, nullptr); });
  start_until_asleep("timed", [] {
    const timespec hour{3600, 0};
    syscall(SYS_futex, &word, FUTEX_WAIT, 0, &hour);
  });
  start_until_asleep("semaphore", [] { sem_wait(&tickets); });
  start_until_asleep("napper", [] { std::this_thread::sleep_for(std::chrono::hours(1)); });
  serve();
}

// Each holds what the next one wants: a stream, a mutex, and a futex that inherits priority.
void foreign_deadlock() {
  static pid_t word;
  static std::FILE* log = std::fopen("/dev/null", "w");
  meeting.start("logger", [] { flockfile(log), meeting.meet(), red.lock(); });
  meeting.start("locker", [] {
    const std::lock_guard held(red);
    meeting.meet();
    syscall(SYS_futex, &word, FUTEX_LOCK_PI_PRIVATE, 0, nullptr);
  });
  meeting.start("printer", [] {
    word = gettid();
    meeting.meet();
    std::fputs("text", log);
    word = 0;
  });
  meeting.open();
  serve();
}

// Of kinds that are always glibc's. Another process holds the second.
void special_mutexes() {
  static pthread_mutex_t robust;
  auto* shared = static_cast<pthread_mutex_t*>(mmap(
      nullptr, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  pthread_mutexattr_t attributes{};
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(shared, &attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&robust, &attributes);
  if (fork() == 0) {
    _exit(pthread_mutex_lock(shared));
  }
  wait(nullptr);
  start_until_asleep("outsider", [=] { pthread_mutex_lock(shared); });
  start_until_asleep("selfish", [] {
    pthread_mutex_lock(&robust);
    pthread_mutex_lock(&robust);
  });
  serve();
}

void timed_deadlock() {
  static std::timed_mutex patient;
  start_until_asleep("selfish", [] {
    patient.lock();
    (void)patient.try_lock_for(std::chrono::hours(1));
  });
  serve();
}

void joined() {
  static pthread_t child;
  meeting.start("child", [] {
    child = pthread_self();
    meeting.meet();
    red.lock();
  });
  meeting.start("parent", [] {
    const std::lock_guard held(red);
    meeting.meet();
    pthread_join(child, nullptr);
  });
  meeting.open();
  serve();
}

// Each deserter holds what its rival waits for, and has jumped out of a wait for the rival's lock.
void deserters() {
  meeting.start("rival", [] { take_both(table, red); });
  meeting.start("rival", [] { take_both(catalog, green); });
  meeting.start("rival", [] { take_both(spare, blue); });
  jump_out_of("reader", [] { red.lock(), table.lock_shared(); });
  jump_out_of("writer", [] { green.lock(), catalog.lock(); });
  jump_out_of("locker", [] { blue.lock(), spare.lock(); });
  meeting.open();
  serve();
}

// The heir to red's holder waits for it. The heir to green's has never taken a lock.
void heirs() {
  mw::test::start_heir(
      "waiting", [] { red.lock(); }, [] { red.lock(); });
  mw::test::start_heir(
      "innocent", [] { green.lock(); }, pause);
  mw::test::start_heir(
      "bystander", [] { table.lock(); }, pause);
  start_until_asleep("orphan", [] { green.lock(); });
  start_until_asleep("reader", [] { table.lock_shared(); });
  serve();
}

// Has the size of a mutex, and this thread's id where a mutex has its owner's.
alignas(pthread_mutex_t) std::array<pid_t, sizeof(pthread_mutex_t) / sizeof(pid_t)> lookalike;

void abandoned() {
  lookalike = {1, 7, gettid(), 1};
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

// One thread execs as soon as the first of many others is traced, while the rest are yet to be.
void exec_when_traced() {
  std::vector<pid_t> idlers(200);
  for (pid_t& tid : idlers) {
    tid = start_until_asleep("idler", pause);
  }
  std::thread([path = "/proc/self/task/" + std::to_string(idlers.front()) + "/status"] {
    for (std::string status = "TracerPid:\t0\n";
         status.find("TracerPid:\t0\n") != std::string::npos;) {
      std::getline(std::ifstream(path), status, '\0');
    }
    execlp("echo", "echo", "replaced", nullptr);
  }).detach();
  serve();
  execlp("echo", "echo", "replaced", nullptr);  // The watcher was paused before it saw anything.
}

size_t crowd_size() { return std::stoul(std::getenv("THREADS")); }

// Each thread waits for the one before it, and the first for the last if it is a ring.
template <bool IsRing>
void chain() {
  static std::deque<std::mutex> links(crowd_size());
  meeting.start("first", [] {
    links.front().lock();
    meeting.meet();
    IsRing ? links.back().lock() : void(pause());
  });
  for (size_t i = 1; i < links.size(); ++i) {
    start_until_asleep("link", [i] { links[i].lock(), links[i - 1].lock(); });
  }
  meeting.open();
  serve();
}

// Writers wait for readers, and later readers for those writers. The readers wait for one of
// those.
void crowd() {
  static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  meeting.start("linchpin", [] {
    red.lock();
    meeting.meet();
    pthread_rwlock_rdlock(&rwlock);
  });
  for (int i = 0; i < 1000; ++i) {
    pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
  }
  const std::array<void (*)(), 3> roles{
      [] { earn_bias(green), pthread_rwlock_rdlock(&rwlock), red.lock(); },
      [] { pthread_rwlock_wrlock(&rwlock); }, [] { pthread_rwlock_rdlock(&rwlock); }};
  for (const auto role : roles) {
    for (size_t i = 0; i < crowd_size() / roles.size(); ++i) {
      start_until_asleep("member", role);
    }
  }
  meeting.open();
  serve();
}

int main(int /*argc*/, char** argv) {
  mw::test::play({{"abandoned", abandoned},
                  {"bustle", bustle},
                  {"chain", chain<false>},
                  {"crowd", crowd},
                  {"deadlock", deadlock},
                  {"deserters", deserters},
                  {"exec_when_traced", exec_when_traced},
                  {"foreign_deadlock", foreign_deadlock},
                  {"foreign_waits", foreign_waits},
                  {"heirs", heirs},
                  {"holders", holders},
                  {"hostile_names", hostile_names},
                  {"joined", joined},
                  {"leaderless", leaderless},
                  {"overlapping", overlapping},
                  {"readers", readers},
                  {"ring", chain<true>},
                  {"signalled", signalled},
                  {"special_mutexes", special_mutexes},
                  {"timed_deadlock", timed_deadlock},
                  {"two_deadlocks", two_deadlocks}},
                 argv[1]);
}
