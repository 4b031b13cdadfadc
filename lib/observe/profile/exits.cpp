#include "lib/observe/profile/exits.hpp"

#include <dirent.h>
#include <pthread.h>

#include "futex/sandbox.hpp"
#include "lib/base/loaded_object.hpp"
#include "lib/base/text_line.hpp"
#include "lib/base/time_budget.hpp"
#include "lib/observe/profile/arena.hpp"
#include "lib/observe/profile/clock.hpp"
#include "lib/observe/profile/schedule.hpp"
#include "lib/observe/profile/threads.hpp"

namespace mw::profile {
namespace {

constexpr std::string_view kOwnDirectory = "/proc/thread-self/";

// The last key whose value needs no memory. The program's keys keep their numbers, and a second
// libc, which shares the values but counts its keys anew, does not come this far.
constexpr pthread_key_t kKey = 31;

constinit decltype(&pthread_setspecific) g_set_value = nullptr;

// A reading takes about as long as starting a thread.
constinit TimeBudget g_exit_budget{{.ratio = 50, .savings = 0, .longest = 50 * kMicrosecond}};
constexpr Nanos kExitDebt = 2000 * kMillisecond;

template <class Function>
Function* in_glibc(const char* name) {
  return reinterpret_cast<Function*>(find_in_glibc(name));
}

bool take_key(void (*destructor)(void*)) {
  auto* const create = in_glibc<int(pthread_key_t*, void (*)(void*))>("pthread_key_create");
  auto* const destroy = in_glibc<int(pthread_key_t)>("pthread_key_delete");
  uint32_t taken = 0;
  pthread_key_t key = 0;
  while (create != nullptr && create(&key, destructor) == 0 && key < kKey) {
    taken |= 1U << key;
  }
  for (; taken != 0; taken &= taken - 1) {
    destroy(std::countr_zero(taken));
  }
  if (key > kKey) {
    destroy(key);
  }
  return key == kKey;
}

void note(Ref process, uint32_t tid, std::string_view directory, bool is_baseline = false) {
  if (auto reading = read_schedule(directory, read_clock(CLOCK_BOOTTIME), Clock::exact());
      reading && process != 0) {
    reading->process = process;
    reading->tid = tid;
    reading->born_ns = is_baseline ? 0 : reading->born_ns;
    g_arena.append(*reading, Room::thread);
  }
}

void note_thread_named(Ref process, std::string_view name) {
  uint32_t tid = 0;
  for (const char digit : name) {
    tid = tid * 10 + (digit - '0');
  }
  if (name.front() != '.') {
    note(process, tid, (TextLine() << "/proc/self/task/" << name << "/").view());
  }
}

}  // namespace

void start_watching_exits(Ref process, void (*on_thread_exit)(void*)) {
  note(process, own_tid(), kOwnDirectory, /*is_baseline=*/true);
  if (take_key(on_thread_exit)) {
    g_set_value = reinterpret_cast<decltype(g_set_value)>(find_in_glibc("pthread_setspecific"));
  }
}

void watch_own_exit() {
  if (g_set_value != nullptr) {
    g_set_value(kKey, &g_set_value);
  }
}

void note_thread_exit(Ref process) {
  const Nanos start = rough_now();
  if (const Permit permit(Confinement::inherited);
      permit && g_exit_budget.allows_with_debt(start, kExitDebt)) {
    note(process, own_tid(), kOwnDirectory);
    g_exit_budget.charge(start, rough_now());
  }
}

// If /proc is that of another PID namespace, its numbers are not those of our threads.
void note_process_exit(Ref process) {
  const Permit permit;
  const TextLine own = TextLine() << "/proc/self/task/" << uint64_t{own_tid()} << "/";
  if (!permit || ProcFile(own.view(), "stat").name().empty()) {
    return note_thread_exit(process);
  }
  const long list = system_call(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
  alignas(dirent64) std::array<char, 512> rows{};
  for (long size = 0; (size = system_call(SYS_getdents64, list, rows.data(), rows.size())) > 0;) {
    for (long at = 0; at < size; at += reinterpret_cast<const dirent64&>(rows[at]).d_reclen) {
      note_thread_named(process, &rows[at + offsetof(dirent64, d_name)]);
    }
  }
  system_call(SYS_close, list);
}

}  // namespace mw::profile
