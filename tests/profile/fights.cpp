// Usage: fights SCENE [stuck]
//
// In each scene of a lock, the main thread holds it in hold() until three others are waiting in
// want(). With "stuck" it then says "ready", and goes on when stdin ends. In an idle scene it keeps
// them waiting for work instead.
#include <absl/synchronization/mutex.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <mutex>

// What the headers of GLib, OpenMP and Qt declare and inline, so that only the libraries have to be
// installed. NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void g_mutex_lock(void* mutex);
void g_mutex_unlock(void* mutex);
void omp_set_lock(int* lock);
void omp_unset_lock(int* lock);
void* g_async_queue_new();
void g_async_queue_push(void* queue, void* item);
void* g_async_queue_pop(void* queue);
}

class QBasicMutex {
 public:
  void lock() {
    if (uintptr_t free = 0; !state_.compare_exchange_strong(free, 1)) {
      lockInternal();
    }
  }
  void unlock() {
    if (uintptr_t held = 1; !state_.compare_exchange_strong(held, 0)) {
      unlockInternal();
    }
  }

 private:
  void lockInternal();
  void unlockInternal();

  std::atomic<uintptr_t> state_;
};
// NOLINTEND(readability-identifier-naming)

namespace the {

void* gmutex;
QBasicMutex qmutex;
absl::Mutex abseil(absl::kConstInit);
absl::CondVar abseil_signal;
std::atomic<int> atomic;
std::atomic<int> futex;
sem_t semaphore;
pthread_spinlock_t spin;
pthread_barrier_t barrier;
pthread_once_t posix_once;
once_flag c11_once;
std::once_flag std_once;
int omp_lock;
pthread_mutex_t mutex;
void* queue;

}  // namespace the

namespace {

constexpr int kWaiters = 3;

using Body = void (*)();

struct Scene {
  const char* name;
  void (*under_lock)(Body);  // Or, in an idle scene, what a waiter does.
  void (*give_work)() = nullptr;
  bool spins = false;
};

const Scene* g_scene;
bool g_stuck;
pthread_t g_threads[kWaiters];
std::atomic<pid_t> g_starting;

void want() {
  g_scene->under_lock([] {});
}

bool is_asleep(pid_t tid) {
  char path[64];
  char state = 0;
  std::snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
  std::FILE* file = std::fopen(path, "r");
  const bool read = std::fscanf(file, "%*d %*s %c", &state) == 1;
  std::fclose(file);
  return read && state == 'S';
}

void keep_others_waiting() {
  for (pthread_t& thread : g_threads) {
    g_starting = 0;
    const auto run = [](void* unused) {
      pthread_setname_np(pthread_self(), "waiter");
      g_starting = gettid();
      want();
      return unused;
    };
    pthread_create(&thread, nullptr, run, nullptr);
    while (g_starting == 0 || (!g_scene->spins && !is_asleep(g_starting))) {
      usleep(500);
    }
  }
  usleep(30'000);
  if (g_stuck) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    dprintf(STDOUT_FILENO, "ready\n");
    while (std::getchar() != EOF) {
    }
  }
}

void hold() {
  if (g_scene->give_work == nullptr) {
    return g_scene->under_lock(keep_others_waiting);
  }
  keep_others_waiting();
  for (int i = 0; i < kWaiters; ++i) {
    g_scene->give_work();
  }
}

template <int Protocol, int Robust, int Shared>
void under_mutex(Body body) {
  if (body == keep_others_waiting) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, Protocol);
    pthread_mutexattr_setrobust(&attributes, Robust);
    pthread_mutexattr_setpshared(&attributes, Shared);
    pthread_mutex_init(&the::mutex, &attributes);
  }
  pthread_mutex_lock(&the::mutex), body(), pthread_mutex_unlock(&the::mutex);
}

void under_atomic(Body body) {
  while (the::atomic.exchange(1) != 0) {
    the::atomic.wait(1);
  }
  body();
  the::atomic = 0;
  the::atomic.notify_one();
}

void under_futex(Body body) {
  while (the::futex.exchange(2) != 0) {
    syscall(SYS_futex, &the::futex, FUTEX_WAIT_PRIVATE, 2, nullptr);
  }
  body();
  the::futex = 0;
  syscall(SYS_futex, &the::futex, FUTEX_WAKE_PRIVATE, 1);
}

void under_critical(Body body) {
#pragma omp critical
  body();
}

void under_named_critical(Body body) {
#pragma omp critical(tally)
  body();
}

// The routine throws, so one of those that wait for it has to run it.
void under_throwing_once(Body body) try {
  std::call_once(the::std_once, [=] {
    body();
    if (body == keep_others_waiting) {
      throw 0;
    }
  });
} catch (int) {
  return;
}

void await_abseil_signal(Body /*body*/) {
  const absl::MutexLock lock(&the::abseil);
  the::abseil_signal.Wait(&the::abseil);
}

const Scene kScenes[] = {
    {"gmutex", [](Body body) { g_mutex_lock(&the::gmutex), body(), g_mutex_unlock(&the::gmutex); }},
    {"qmutex", [](Body body) { the::qmutex.lock(), body(), the::qmutex.unlock(); }},
    {"abseil", [](Body body) { the::abseil.Lock(), body(), the::abseil.Unlock(); }},
    {"atomic", under_atomic},
    {"futex", under_futex},
    {"semaphore", [](Body body) { sem_wait(&the::semaphore), body(), sem_post(&the::semaphore); }},
    {"spin",
     [](Body body) { pthread_spin_lock(&the::spin), body(), pthread_spin_unlock(&the::spin); },
     nullptr, true},
    {"barrier", [](Body body) { body(), pthread_barrier_wait(&the::barrier); }},
    {"posix_once", [](Body body) { pthread_once(&the::posix_once, body); }},
    {"c11_once", [](Body body) { call_once(&the::c11_once, body); }},
    {"std_once", [](Body body) { std::call_once(the::std_once, body); }},
    {"throwing_once", under_throwing_once},
    {"flockfile", [](Body body) { flockfile(stderr), body(), funlockfile(stderr); }},
    {"critical", under_critical},
    {"named_critical", under_named_critical},
    {"omp_lock",
     [](Body body) { omp_set_lock(&the::omp_lock), body(), omp_unset_lock(&the::omp_lock); }},
    {"robust", under_mutex<PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_PRIVATE>},
    {"inheriting",
     under_mutex<PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE>},
    {"shared", under_mutex<PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_SHARED>},

    {"gcond", [](Body) { g_async_queue_pop(the::queue); },
     [] { g_async_queue_push(the::queue, &the::queue); }},
    {"abseil_signal", await_abseil_signal, [] { the::abseil_signal.Signal(); }},
    {"semaphore_queue", [](Body) { sem_wait(&the::semaphore); }, [] { sem_post(&the::semaphore); }},
    {"atomic_event", [](Body) { the::atomic.wait(0); },
     [] { the::atomic = 1, the::atomic.notify_all(); }},
};

}  // namespace

int main(int argc, char** argv) {
  for (const Scene& scene : kScenes) {
    g_scene = std::strcmp(scene.name, argv[1]) == 0 ? &scene : g_scene;
  }
  g_stuck = argc > 2;
  sem_init(&the::semaphore, 0, g_scene->give_work == nullptr ? 1 : 0);
  pthread_spin_init(&the::spin, 0);
  pthread_barrier_init(&the::barrier, nullptr, kWaiters + 1);
  the::queue = g_async_queue_new();
  hold();
  for (const pthread_t thread : g_threads) {
    pthread_join(thread, nullptr);
  }
}
