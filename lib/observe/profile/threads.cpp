#include "lib/observe/profile/threads.hpp"

#include <sys/auxv.h>
#include <sys/syscall.h>

#include "futex/fork.hpp"
#include "futex/safepoint.hpp"
#include "lib/base/loaded_object.hpp"
#include "lib/observe/profile/arena.hpp"

namespace mw::profile {
namespace {

// Relaxed throughout. A name that is read as it changes can be torn, until the next reading.
struct NamedThread {
  uint32_t tid;
  ThreadName name;

  void set(uint32_t new_tid, const char* text) {
    for (char& letter : std::span(name).first(name.size() - 1)) {
      shared(letter).store(*text != '\0' ? *text++ : '\0', kRelaxed);
    }
    shared(tid).store(new_tid, kRelaxed);
  }
};

constexpr size_t kNamedThreads = 1 << 15;

constinit NamedThread* g_named_threads = nullptr;  // By the low bits of their ids.
constinit NamedThread g_main_thread{};
constinit uint32_t g_main_generation = 0;  // The fork generation to which that thread belongs.
pthread_t (*g_pthread_self)() = nullptr;

uint32_t tid_of(pthread_t thread) {
  clockid_t clock = -1;
  pthread_getcpuclockid(thread, &clock);
  return thread_of(clock);
}

void become_main_thread() {
  shared(g_main_thread.tid).store(own_tid(), kRelaxed);
  shared(g_main_generation).store(fork_generation());
}

}  // namespace

void start_thread_ids() {
  g_pthread_self = reinterpret_cast<decltype(g_pthread_self)>(find_in_glibc("pthread_self"));
}

void start_thread_names() {
  g_named_threads =
      reinterpret_cast<NamedThread*>(map_private(kNamedThreads * sizeof(NamedThread)));
  const std::string_view program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  g_main_thread.set(system_call(SYS_getpid), program.data() + (program.rfind('/') + 1));
  g_main_generation = fork_generation();
  pthread_atfork(nullptr, nullptr, become_main_thread);
}

uint32_t own_tid() { return tid_of(g_pthread_self()); }

// After a fork that ran no handlers, the first thread to ask is taken for the one that forked.
uint32_t own_pid() {
  if (shared(g_main_generation).load() != fork_generation()) {
    become_main_thread();
  }
  return shared(g_main_thread.tid).load(kRelaxed);
}

ThreadName name_of_thread(uint32_t tid) {
  const NamedThread* known =
      g_named_threads != nullptr ? &g_named_threads[tid % kNamedThreads] : nullptr;
  if (known == nullptr || shared(known->tid).load(kRelaxed) != tid) {
    known = &g_main_thread;
  }
  ThreadName name;
  std::ranges::transform(known->name, name.begin(),
                         [](const char& letter) { return shared(letter).load(kRelaxed); });
  return name;
}

void note_thread_name(const pthread_t* thread, const char* name) {
  if (g_named_threads != nullptr) {
    const uint32_t tid = thread != nullptr ? tid_of(*thread) : own_tid();
    const bool is_main = tid == shared(g_main_thread.tid).load(kRelaxed);
    (is_main ? g_main_thread : g_named_threads[tid % kNamedThreads]).set(tid, name);
  }
}

}  // namespace mw::profile
