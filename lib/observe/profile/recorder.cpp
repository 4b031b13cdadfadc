#include "lib/observe/profile/recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "lib/base/text_line.hpp"
#include "lib/observe/profile/blame.hpp"
#include "lib/observe/profile/clock.hpp"
#include "lib/observe/profile/exits.hpp"
#include "lib/observe/profile/file.hpp"
#include "lib/observe/profile/launches.hpp"
#include "lib/observe/profile/origins.hpp"
#include "lib/observe/profile/thread_log.hpp"
#include "lib/observe/profile/threads.hpp"
#include "lib/observe/profile/window.hpp"

namespace mw::profile {

constinit bool g_recording = false;

namespace {

// Whatever is done at the end of a wait is done with the lock held, and makes others wait in turn.
// So after this many, a thread only notes how long it has spun, and counts that at its next visit.
constexpr uint16_t kWaitsCountedAtOnce = 1000;

struct ThreadState {
  OpenWait open;
  ThreadLog log;
  Clock clock;
  uint32_t session = 0;
  Ref uncounted_lock = 0;
  uint32_t uncounted_ns = 0;
  uint16_t waits = 0;  // Up to kWaitsCountedAtOnce.
  bool busy = false;
};

constinit uint64_t g_process = 0;  // A session, above the ProcessEntry made in it.
constinit thread_local ThreadState t_state;

Ref this_process() {
  const uint64_t current = session();
  uint64_t known = shared(g_process).load();
  if (known >> 32 == current) [[likely]] {
    return static_cast<Ref>(known);
  }
  if (known != 0) {
    forget_blames();
  }
  Clock::align_with(g_arena.at<Header>(0));
  const Ref made = g_arena.append<ProcessEntry>(executable_path(), "", [&](ProcessEntry& entry) {
    const bool is_window = !g_arena.is_open();
    entry.pid = is_window ? g_arena.at<Header>(0).pid : own_pid();
    entry.forked = known != 0 && !is_window;
  });
  if (shared(g_process).compare_exchange_strong(known, current << 32 | made)) {
    return made;
  }
  if (made != 0) {
    g_arena.at<Head>(made).tag = Tag::unwritten;
  }
  return static_cast<Ref>(known);
}

// One visit of a thread to the recorder, which is false if there is no profile to be had. A signal
// handler that interrupts it gets a closed log.
class Visit {
 public:
  Visit() : nested_(std::exchange(t_state.busy, true)) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    is_admitted_ = g_arena.is_open() || pass_.take(/*may_change=*/!nested_);
    if (is_admitted_ && !nested_ && t_state.session != session()) [[unlikely]] {
      open_log();
    }
    if (is_admitted_ && !nested_ && t_state.uncounted_lock != 0) {
      t_state.log.add(Role::waiter, {std::exchange(t_state.uncounted_lock, 0), 0, 0},
                      t_state.uncounted_ns);
    }
  }
  ~Visit() {
    pass_.give_back();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    t_state.busy = nested_;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

  explicit operator bool() const { return is_admitted_; }
  ThreadLog* operator->() { return nested_ ? &closed_ : &t_state.log; }
  [[nodiscard]] Nanos now() const { return nested_ ? Clock::exact() : t_state.clock.now(); }

 private:
  [[gnu::noinline]] static void open_log() {
    t_state.session = session();
    t_state.clock = {};
    t_state.uncounted_lock = 0;
    t_state.waits = 0;
    const Ref process = this_process();
    t_state.log.open(process, Clock::exact());
    watch_own_exit();
  }

  bool nested_;
  bool is_admitted_ = false;
  WindowPass pass_;
  ThreadLog closed_;
};

// A signal handler may have forked since the wait began, or its window may have closed.
bool is_ours(const OpenWait& open) { return open.object != nullptr && open.session == session(); }

void add_instant(const void* object, LockType type, Role role, Moment moment, Nanos weight) {
  if (Visit visit; visit) {
    const Nanos time = visit.now();
    const bool is_stall = moment == Moment::stall;
    const Ref lock = visit->lock(object, type, is_stall ? Room::incident : Room::lock);
    const Ref stack = visit->sample(moment, lock, time, is_stall ? Room::incident : Room::site);
    visit->add(role, {lock, stack, time}, weight);
  }
}

// Touches only the thread's own state, so it needs no visit. False if the wait is not that simple.
bool end_spin() {
  OpenWait& open = t_state.open;
  if (!open.ends_simply || open.session != t_state.session || std::exchange(t_state.busy, true)) {
    return false;
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const Nanos duration = t_state.clock.now() - open.wait.start_ns;
  const bool is_ended = duration < kShortestSpanNs && t_state.uncounted_lock == 0;
  if (is_ended) {
    t_state.uncounted_lock = open.wait.lock;
    t_state.uncounted_ns = duration;
    open.object = nullptr;
    open.ends_simply = false;
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  t_state.busy = false;
  return is_ended;
}

[[gnu::noinline]] void end_wait_in_full(const OpenWait& outer) {
  Visit visit;
  OpenWait open = std::exchange(t_state.open, outer);
  if (!visit || !is_ours(open)) {
    return;
  }
  const Nanos end = visit.now();
  const Nanos duration = end - std::min(end, open.wait.start_ns);
  if (open.parked_ns != 0) {
    if (!open.idle) {
      blame_of(open.object).remove_waiter(end);
    }
    visit->show_parked(is_ours(outer) && outer.parked_ns != 0 ? outer.wait : Wait{}, outer.idle);
    visit->add_time_asleep(open.type != LockType::spin ? end - std::min(end, open.parked_ns) : 0);
  }
  if (open.wait.stack == 0 && duration >= kStall) {
    if (!open.idle && open.wait.lock == 0) {
      open.wait.lock = visit->lock(open.object, open.type, Room::incident);
    }
    open.wait.stack =
        visit->sample(Moment::stall, open.wait.lock, end, open.idle ? Room::site : Room::incident);
  }
  visit->add(open.idle ? Role::idle : Role::waiter, open.wait, duration);
}

void on_thread_exit(void* /*value*/) {
  const Visit last;
  note_thread_exit(this_process());
}

[[gnu::destructor]] void on_process_exit() {
  if (is_recording() && g_arena.is_open()) {
    note_process_exit(this_process());
  }
}

void record_in_file(std::string_view variable, std::string_view size) {
  std::string_view path = variable;
  if (const char* trouble = map_blames() ? open_profile(path, size) : "there is no memory") {
    TextLine line;
    line << "markword: pid " << system_call(SYS_getpid) << " is not recorded in '" << path
         << "': " << trouble;
    line.write_to(STDERR_FILENO);
    return;
  }
  start_thread_names();
  examine_program();
  start_launches(variable);
  const Ref process = this_process();
  if (g_arena.at<Header>(0).processes_only == 0) {
    start_watching_exits(process, on_thread_exit);
    shared(g_recording).store(true, kRelease);
  }
}

}  // namespace

void start_recorder(char* const* environment, uint64_t filters) {
  start_thread_ids();
  start_stacks();
  if (const std::string_view variable = value_in(environment, kVariable); !variable.empty()) {
    record_in_file(variable, value_in(environment, kSizeVariable));
  }
  if (g_arena.is_open()) {
    forbid_windows();
  } else {
    allow_windows(
        g_recording, [] { this_process(); }, filters);
  }
}

OpenWait begin_wait(const void* object, LockType type, Role role) {
  Visit visit;
  if (!visit) {
    return {};
  }
  const bool idle = role == Role::idle;
  Wait wait{visit->lock(object, type, Room::lock), 0, 0};
  note_user(wait.lock);
  wait.start_ns = visit.now();
  wait.stack = visit->sample(idle ? Moment::idle : Moment::spin, wait.lock, wait.start_ns);
  if (wait.stack != 0) {
    wait.start_ns = visit.now();
  }
  const bool is_frequent = t_state.waits == kWaitsCountedAtOnce;
  t_state.waits += is_frequent ? 0 : 1;
  const bool ends_simply =
      is_frequent && !idle && wait.lock != 0 && wait.stack == 0 && !is_ours(t_state.open);
  return std::exchange(t_state.open, {object, wait, 0, t_state.session, type, idle, ends_simply});
}

// A thread that has waited since before a window must not visit it until that wait is over: the
// command takes its first visit for the end.
void before_park() {
  OpenWait& open = t_state.open;
  if (!is_ours(open) || open.parked_ns != 0) {
    return;
  }
  Visit visit;
  if (!visit || !is_ours(open)) {
    return;
  }
  open.parked_ns = visit.now();
  open.ends_simply = false;
  if (!open.idle) {
    blame_of(open.object).add_waiter(open.wait.start_ns);
  }
  if (!open.idle && open.wait.stack == 0) {
    open.wait.stack = visit->sample(Moment::park, open.wait.lock, open.parked_ns);
  }
  visit->show_parked(open.wait, open.idle);
}

void end_wait(const OpenWait& outer) {
  if (!end_spin()) {
    end_wait_in_full(outer);
  }
}

bool has_waiters(const void* object) {
  return (are_blames_mapped() && blame_of(object).has_waiters()) ||
         (!g_arena.is_open() && has_early_waiters(object));
}

Nanos take_blame(const void* object) {
  const Visit visit;  // With which a forked child also forgets its parent's waiters.
  if (!visit) {
    return 0;
  }
  const Nanos now = visit.now();
  return blame_of(object).take(now) + (g_arena.is_open() ? 0 : take_early_blame(object, now));
}

void after_release(const void* object, LockType type, Nanos blame) {
  add_instant(object, type, Role::holder, blame >= kStall ? Moment::stall : Moment::release, blame);
}

void after_revocation(const void* object, LockType type) {
  add_instant(object, type, Role::revoker, Moment::revocation, 0);
}

void note_lifetime(const void* object, const void* caller) {
  if (Visit visit; visit) {
    visit->forget_last_lock();
    caller != nullptr ? note_maker(object, caller) : g_arena.set_maker(object, 0);
  }
}

void note_use(const void* object, LockType type) {
  if (Visit visit; visit) {
    note_user(
        visit->lock(object, type, visit->has_just_seen(object) ? Room::repeat : Room::sample));
  }
}

void add_acquisitions(const void* object, LockType type, uint32_t count) {
  Visit visit;
  if (const Ref lock = visit ? visit->lock(object, type, Room::sample) : 0) {
    shared(g_arena.at<LockEntry>(lock).acquisitions).fetch_add(count, kRelaxed);  // Only a count.
  }
}

void add_hold(const void* object, LockType type, Nanos duration, uint32_t count) {
  Visit visit;
  if (const Ref lock = visit ? visit->lock(object, type, Room::sample) : 0) {
    add_shared(g_arena.at<LockEntry>(lock).holds, duration, count);
  }
}

}  // namespace mw::profile
