// A distribution's libc has names only for what it exports, and sem_wait and pthread_once leave no
// frame, as they jump to their slow halves. But each kind of object has its own way of calling
// futex, and its own look in memory. Neither has changed since glibc 2.28.
#include "tools/markword/dump/foreign.hpp"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <linux/futex.h>

#include <cstdio>
#include <set>

#include "tools/markword/dump/variables.hpp"

namespace mw::dump {
namespace {

struct GlibcSemaphore {
  uint32_t value;
  uint32_t waiters;
};

struct GlibcBarrier {
  uint32_t arrivals;
  uint32_t round;  // The futex: the arrivals before this round.
  uint32_t count;
};

struct GlibcStreamLock {
  int futex;
  int depth;
  uintptr_t owner;  // A pthread_t.
};

template <class T>
T read_or_zero(const Process& process, uintptr_t address) {
  return process.read(reinterpret_cast<const T*>(address)).value_or(T{});
}

// The name of its file, without the directory.
std::string_view module_at(const Symbolizer& symbols, uint64_t pc) {
  Dwfl_Module* module = dwfl_addrmodule(symbols.dwfl(), pc);
  const char* name =
      dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  const std::string_view path = name != nullptr ? name : "";
  return path.substr(path.rfind('/') + 1);
}

bool mentions(const std::string& functions, std::string_view part) {
  return functions.find(part) != std::string::npos;
}

}  // namespace

ForeignWaits::ForeignWaits(const Process& process, const Symbolizer& symbols)
    : process_(process), symbols_(symbols), stream_list_(variable_named(symbols, "_IO_list_all")) {}

// Where the innermost frames are, as far as they are glibc's: "syscall+0x19 libc.so.6+0x891f5 ".
std::string ForeignWaits::glibc_functions(const Stack& stack) const {
  std::string functions;
  for (const uint64_t pc : stack.pcs) {
    if (!is_in_glibc(
            {.function = {}, .module = std::string(module_at(symbols_, pc)), .file = {}})) {
      break;
    }
    functions += symbols_.object_at(pc).value_or("") + ' ';
  }
  return functions;
}

bool ForeignWaits::is_held_mutex(uintptr_t address) const {
  constexpr unsigned kMostThreads = 1 << 22;
  constexpr unsigned kKinds = 1 << 10;
  const auto mutex = read_or_zero<pthread_mutex_t>(process_, address).__data;
  return mutex.__lock != 0 && static_cast<unsigned>(mutex.__owner) - 1 < kMostThreads &&
         mutex.__nusers - 1 < kMostThreads && static_cast<unsigned>(mutex.__kind) < kKinds;
}

ForeignWait ForeignWaits::barrier_wait(uintptr_t futex) const {
  const uintptr_t address = futex - offsetof(GlibcBarrier, round);
  const auto barrier = read_or_zero<GlibcBarrier>(process_, address);
  return {.type = LockType::barrier,
          .address = address,
          .remark = fmt::format("{} of {} threads have arrived", barrier.arrivals - barrier.round,
                                barrier.count)};
}

std::optional<ForeignWait> ForeignWaits::stream_wait(uintptr_t futex, const LiveThreads& all) {
  if (!streams_by_lock_) {
    streams_by_lock_.emplace();
    for (auto address = read_or_zero<uintptr_t>(process_, stream_list_); address != 0;) {
      const auto file = read_or_zero<FILE>(process_, address);
      const bool is_new =
          streams_by_lock_->emplace(reinterpret_cast<uintptr_t>(file._lock), address).second;
      address = is_new ? reinterpret_cast<uintptr_t>(file._chain) : 0;
    }
    for (const auto& [id, thread] : all) {
      threads_by_robust_list_[robust_list_of(thread.tid)] = id;
    }
  }
  const auto stream = streams_by_lock_->find(futex);
  if (stream == streams_by_lock_->end()) {
    return std::nullopt;
  }
  ForeignWait wait{LockType::stream, stream->second};
  if (const int number = read_or_zero<FILE>(process_, wait.address)._fileno; number >= 0) {
    wait.remark = fmt::format("it is the stream of descriptor {}", number);
  }
  // The head of a thread's robust list lies in the first part of its descriptor.
  constexpr uintptr_t kFirstPart = 1024;
  const uintptr_t owner = read_or_zero<GlibcStreamLock>(process_, futex).owner;
  if (const auto next = threads_by_robust_list_.upper_bound(owner);
      next != threads_by_robust_list_.end() && next->first - owner < kFirstPart) {
    wait.holder = next->second;
  }
  return wait;
}

ForeignWait ForeignWaits::wait_in_glibc(const LiveThread& thread, const std::string& functions,
                                        const LiveThreads& all) {
  constexpr int kContended = 2;  // As all of its plain locks have it.
  const uintptr_t futex = thread.call->arguments[0];
  const bool is_plain = static_cast<int>(thread.call->arguments[1]) == FUTEX_WAIT_PRIVATE;
  const auto expected = static_cast<int32_t>(thread.call->arguments[2]);
  if (mentions(functions, "pthread_barrier_wait")) {
    return barrier_wait(futex);
  }
  if (mentions(functions, "pthread_rwlock_")) {
    return {LockType::rwlock, futex};
  }
  if (is_plain && expected > 0 && expected % 4 == 1) {  // In progress, after some number of forks.
    return {LockType::once, futex};
  }
  if (auto wait = is_plain && expected == kContended ? stream_wait(futex, all) : std::nullopt) {
    return *wait;
  }
  if (is_held_mutex(futex)) {
    return {LockType::mutex, futex};
  }
  if (is_plain && expected == kContended) {
    return {LockType::futex, futex, "libc lock"};
  }
  if (mentions(functions, "pthread_cond_")) {
    return {LockType::condition, futex};
  }
  const bool is_semaphore =
      expected == 0 && read_or_zero<GlibcSemaphore>(process_, futex).waiters > 0;
  return {is_semaphore ? LockType::semaphore : LockType::futex, futex};
}

ForeignWait ForeignWaits::of_sleeper(const LiveThread& thread, const LiveThreads& all) {
  const Sleeper& call = *thread.call;
  const uintptr_t futex = call.arguments[0];
  if (const std::string functions = glibc_functions(thread.stack);
      !functions.empty() && !functions.starts_with("syscall+")) {
    return wait_in_glibc(thread, functions, all);
  }
  // libgomp calls the kernel itself. Its locks sleep at -1, and its barriers at a generation.
  if (module_at(symbols_, call.pc).starts_with("libgomp")) {
    const bool is_lock = static_cast<int32_t>(call.arguments[2]) == -1;
    return {LockType::futex, futex, is_lock ? "OpenMP" : "OpenMP barrier"};
  }
  ForeignWait wait{LockType::futex, futex};
  if (const auto holder =
          static_cast<pid_t>(read_or_zero<uint32_t>(process_, futex) & FUTEX_TID_MASK);
      inherits_priority(call) && all.contains(holder)) {
    wait.holder = holder;
  }
  return wait;
}

std::optional<ForeignWait> ForeignWaits::of_runner(const LiveThread& thread) const {
  if (thread.call || !mentions(glibc_functions(thread.stack), "pthread_spin_lock")) {
    return std::nullopt;
  }
  return ForeignWait{LockType::spin, thread.registers.spin_lock};
}

}  // namespace mw::dump
