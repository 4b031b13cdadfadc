#include "lib/observe/profile/recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <span>
#include <utility>

#include "futex/fork.hpp"
#include "lib/base/text_line.hpp"
#include "lib/observe/profile/blame.hpp"
#include "lib/observe/profile/clock.hpp"
#include "lib/observe/profile/launches.hpp"
#include "lib/observe/profile/stacks.hpp"
#include "lib/observe/profile/thread_log.hpp"
#include "lib/observe/profile/threads.hpp"

namespace mw::profile {

constinit bool g_recording = false;

namespace {

// A wait this long is worth its stack even if that has to be unwound with the lock held.
constexpr Nanos kStall = kMagnitudeFloorsNs.back();

constexpr int kBlameBits = 14;  // Two locks that share a slot can be blamed for each other.

struct ThreadState {
  OpenWait open;
  ThreadLog log;
  Clock clock;
  uint32_t fork_generation = 0;
  bool busy = false;
};

constinit Blame* g_blames = nullptr;
constinit uint64_t g_process = 0;  // A fork generation, above the ProcessEntry made in it.
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState t_state;

Blame& blame_of(const void* object) {
  return g_blames[key_of(reinterpret_cast<uintptr_t>(object)) >> (64 - kBlameBits)];
}

Ref this_process() {
  const uint64_t generation = fork_generation();
  uint64_t known = shared(g_process).load();
  if (known >> 32 == generation) [[likely]] {
    return static_cast<Ref>(known);
  }
  const bool forked = known != 0;
  if (forked) {
    std::ranges::for_each(std::span(g_blames, 1 << kBlameBits), &Blame::forget);
  }
  Clock::align_with(g_arena.at<Header>(0));
  const Ref made = g_arena.append<ProcessEntry>(executable_path(), "", [&](ProcessEntry& entry) {
    entry.pid = own_pid();
    entry.forked = forked;
  });
  if (shared(g_process).compare_exchange_strong(known, generation << 32 | made)) {
    return made;
  }
  if (made != 0) {
    g_arena.at<Head>(made).tag = Tag::unwritten;
  }
  return static_cast<Ref>(known);
}

// One visit of a thread to the recorder. A signal handler that interrupts it gets a closed log.
class Visit {
 public:
  Visit() : nested_(std::exchange(t_state.busy, true)) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!nested_ && t_state.fork_generation != fork_generation()) [[unlikely]] {
      t_state.fork_generation = fork_generation();
      t_state.clock = {};
      t_state.log.open(this_process());
    }
  }
  ~Visit() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    t_state.busy = nested_;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

  ThreadLog* operator->() { return nested_ ? &closed_ : &t_state.log; }
  [[nodiscard]] Nanos now() const { return nested_ ? Clock::exact() : t_state.clock.now(); }

 private:
  bool nested_;
  ThreadLog closed_;
};

// For a visit. A signal handler may have forked since the wait began.
bool is_ours(const OpenWait& open) {
  return open.object != nullptr && open.fork_generation == t_state.fork_generation;
}

void add_instant(const void* object, LockType type, Role role, Moment moment, Nanos weight) {
  Visit visit;
  const Nanos time = visit.now();
  const Ref lock = visit->lock(object, type);
  visit->add(role, {lock, visit->sample(moment, lock, time), time}, weight);
}

}  // namespace

void start_recording(const char* variable) {
  if (*variable == '\0' || g_arena.is_open()) {
    return;
  }
  g_blames = static_cast<Blame*>(map_private(sizeof(Blame) << kBlameBits));
  std::string_view path = variable;
  if (const char* trouble = g_blames != nullptr ? g_arena.open(path) : "there is no memory") {
    TextLine line;
    line << "markword: pid " << system_call(SYS_getpid) << " is not recorded in '" << path
         << "': " << trouble;
    line.write_to(STDERR_FILENO);
    return;
  }
  start_threads();
  start_stacks();
  start_launches(variable);
  this_process();
  shared(g_recording).store(g_arena.at<Header>(0).processes_only == 0, kRelease);
}

OpenWait begin_wait(const void* object, LockType type, Role role) {
  Visit visit;
  const bool idle = role == Role::idle;
  Wait wait{visit->lock(object, type), 0, visit.now()};
  wait.stack = visit->sample(idle ? Moment::idle : Moment::spin, wait.lock, wait.start_ns);
  if (wait.stack != 0) {
    wait.start_ns = visit.now();
  }
  return std::exchange(t_state.open, {object, wait, t_state.fork_generation, idle, false});
}

void before_park() {
  Visit visit;
  OpenWait& open = t_state.open;
  if (!is_ours(open) || open.idle || std::exchange(open.parked, true)) {
    return;
  }
  blame_of(open.object).add_waiter(open.wait.start_ns);
  if (open.wait.stack == 0) {
    open.wait.stack = visit->sample(Moment::park, open.wait.lock, visit.now());
  }
  visit->show_parked(open.wait);
}

void end_wait(const OpenWait& outer) {
  Visit visit;
  OpenWait open = std::exchange(t_state.open, outer);
  if (!is_ours(open)) {
    return;
  }
  const Nanos end = visit.now();
  const Nanos duration = end - std::min(end, open.wait.start_ns);
  if (open.parked) {
    blame_of(open.object).remove_waiter(end);
    visit->show_parked(is_ours(outer) && outer.parked ? outer.wait : Wait{});
  }
  if (open.wait.stack == 0 && duration >= kStall) {
    open.wait.stack = visit->sample(Moment::stall, open.wait.lock, end);
  }
  visit->add(open.idle ? Role::idle : Role::waiter, open.wait, duration);
}

bool has_waiters(const void* object) { return blame_of(object).has_waiters(); }

Nanos take_blame(const void* object) {
  this_process();  // A forked child first forgets its parent's waiters.
  return blame_of(object).take(Clock::exact());
}

void after_release(const void* object, LockType type, Nanos blame) {
  add_instant(object, type, Role::holder, blame >= kStall ? Moment::stall : Moment::release, blame);
}

void after_revocation(const void* object, LockType type) {
  add_instant(object, type, Role::revoker, Moment::revocation, 0);
}

}  // namespace mw::profile
