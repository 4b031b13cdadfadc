#include "lib/profile/recorder.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <ctime>
#include <utility>

#include "futex/fork.hpp"
#include "lib/line.hpp"
#include "lib/profile/blame.hpp"
#include "lib/profile/budget.hpp"
#include "lib/profile/places.hpp"

namespace mw::profile {

constinit bool g_recording = false;

namespace {

// One budget each, so that the many short events leave samples for the few long ones.
enum class Moment : uint8_t { spin, park, idle, release, revocation, stall, count };

// A wait this long is worth its stack even if that has to be unwound with the lock held.
constexpr Nanos kStall = kMagnitudeFloorsNs.back();

constexpr int kBlameBits = 14;  // Two locks that share a slot can be blamed for each other.
constexpr size_t kBlameBytes = sizeof(Blame) << kBlameBits;

struct ThreadState {
  OpenWait open;
  Ref entry = 0;
  uint32_t fork_generation = 0;
  bool busy = false;
};

constinit Arena g_arena;
constinit std::array<Budget, static_cast<size_t>(Moment::count)> g_budgets;
constinit Blame* g_blames = nullptr;
constinit uint64_t g_process = 0;  // A fork generation, above the ProcessEntry made in it.
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState t_state;

Nanos now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 * kMillisecond + time.tv_nsec;
}

Key key_of_lock(const void* object) {
  return key_of(Tag::lock, reinterpret_cast<uintptr_t>(object));
}

Blame& blame_of(const void* object) { return g_blames[key_of_lock(object) >> (64 - kBlameBits)]; }

void count_dropped(uint64_t Dropped::*counter, uint64_t amount = 1) {
  shared(g_arena.dropped().*counter).fetch_add(amount, kRelaxed);  // Only a count.
}

Ref this_process() {
  const uint64_t generation = fork_generation();
  uint64_t known = shared(g_process).load();
  if (known >> 32 == generation) [[likely]] {
    return static_cast<Ref>(known);
  }
  system_call(SYS_madvise, g_blames, kBlameBytes, MADV_DONTNEED);  // Forgets a parent's waiters.
  const std::string_view path = executable_path();
  const Ref made = g_arena.append<ProcessEntry>(path.size() + 1, [&](ProcessEntry& entry) {
    entry.pid = system_call(SYS_getpid);
    std::ranges::copy(path, reinterpret_cast<char*>(&entry + 1));
  });
  if (shared(g_process).compare_exchange_strong(known, generation << 32 | made)) {
    return made;
  }
  if (made != 0) {
    g_arena.at<Head>(made).tag = Tag::unwritten;
  }
  return static_cast<Ref>(known);
}

// One visit of a thread to the recorder. The thread's entries have no other writer, so they need no
// atomics; a signal handler that interrupts a visit has its own events counted as dropped.
class Visit {
 public:
  Visit() : nested_(std::exchange(t_state.busy, true)) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!nested_ && t_state.fork_generation != fork_generation()) [[unlikely]] {
      t_state.fork_generation = fork_generation();
      t_state.entry = append_thread();
    }
    thread_ = nested_ ? 0 : t_state.entry;
  }
  ~Visit() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    t_state.busy = nested_;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

  [[nodiscard]] Ref lock(const void* object, LockType type) const {
    if (thread_ == 0) {
      return 0;
    }
    const Ref process = thread().process;
    const auto address = reinterpret_cast<uintptr_t>(object);
    return g_arena.find_or(key_of(Tag::lock, address, process, type), [&] {
      const Place place = place_of(g_arena, address);
      return g_arena.append<LockEntry>(0, [&](LockEntry& entry) {
        entry = {entry.head, process, type, address, place};
      });
    });
  }

  // The caller's stack, if the budget allows.
  [[nodiscard]] Ref sample(Moment moment, Ref lock, Nanos time) const {
    Budget& budget = g_budgets[static_cast<size_t>(moment)];
    if (thread_ == 0 || lock == 0 || !budget.allows(key_of(lock), time)) [[likely]] {
      return 0;
    }
    read_name(thread());  // Threads often name themselves late.
    const Ref stack = record_stack(g_arena);
    budget.spend(key_of(lock), time, now());
    if (stack == 0) {
      count_dropped(&Dropped::stacks);
    }
    return stack;
  }

  void show_parked(const Wait& wait) const {
    if (thread_ != 0) {
      thread().parked = wait;
    }
  }

  void add(Role role, const Wait& event, Nanos duration) const {
    const uint32_t magnitude = magnitude_of(duration);
    const Ref ref = tally(role, event.lock, event.stack, magnitude);
    if (ref == 0) [[unlikely]] {
      return add_without_room(role, event, duration);
    }
    auto& sums = g_arena.at<TallyEntry>(ref);
    ++sums.count;
    sums.total_ns += duration;
    sums.max_ns = std::max(sums.max_ns, duration);
    if (duration >= kShortestSpanNs) {
      append_span(ref, event.start_ns, duration);
    }
  }

 private:
  [[nodiscard]] ThreadEntry& thread() const { return g_arena.at<ThreadEntry>(thread_); }

  static void read_name(ThreadEntry& entry) { system_call(SYS_prctl, PR_GET_NAME, &entry.name); }

  static Ref append_thread() {
    const Ref process = this_process();
    return process == 0 ? 0 : g_arena.append<ThreadEntry>(0, [&](ThreadEntry& entry) {
      entry.process = process;
      entry.tid = system_call(SYS_gettid);
      read_name(entry);
    });
  }

  [[nodiscard]] Ref tally(Role role, Ref lock, Ref stack, uint32_t magnitude) const {
    if (thread_ == 0 || lock == 0) {
      return 0;
    }
    const Key key = key_of(Tag::tally, uint64_t{thread_} << 32 | lock,
                           uint64_t{stack} << 32 | static_cast<uint32_t>(role) << 16 | magnitude);
    return g_arena.find_or(key, [&] {
      return g_arena.append<TallyEntry>(0, [&](TallyEntry& entry) {
        entry = {entry.head, thread_, lock, stack, role, magnitude, 0, 0, 0, 0};
      });
    });
  }

  // There may still be a tally for such events with no stack.
  void add_without_room(Role role, Wait event, Nanos duration) const {
    if (std::exchange(event.stack, 0) != 0) {
      count_dropped(&Dropped::stacks);
      return add(role, event, duration);
    }
    count_dropped(&Dropped::events);
    count_dropped(&Dropped::wait_ns, role == Role::waiter ? duration : 0);
  }

  // The timeline grows with time, so it leaves half of the file to the tallies, which do not.
  static void append_span(Ref tally, Nanos start, Nanos duration) {
    const auto fill = [&](SpanEntry& entry) { entry = {entry.head, tally, 0, start, duration}; };
    if (g_arena.is_half_full() || g_arena.append<SpanEntry>(0, fill) == 0) {
      count_dropped(&Dropped::spans);
    }
  }

  bool nested_;
  Ref thread_ = 0;
};

// A signal handler may have forked since the wait began.
bool is_ours(const OpenWait& open) {
  return open.object != nullptr && open.fork_generation == fork_generation();
}

void add_instant(const void* object, LockType type, Role role, Moment moment, Nanos weight) {
  const Visit visit;
  const Nanos time = now();
  const Ref lock = visit.lock(object, type);
  visit.add(role, {lock, visit.sample(moment, lock, time), time}, weight);
}

}  // namespace

void start_recording(const char* path) {
  if (*path == '\0' || is_recording()) {
    return;
  }
  g_blames = static_cast<Blame*>(map_private(kBlameBytes));
  if (const char* trouble = g_blames != nullptr ? g_arena.open(path) : "there is no memory") {
    Line line;
    line << "markword: pid " << system_call(SYS_getpid) << " is not recorded in '" << path
         << "': " << trouble;
    line.write_to(STDERR_FILENO);
    return;
  }
  start_places();
  this_process();
  shared(g_recording).store(true, kRelease);
}

OpenWait begin_wait(const void* object, LockType type, Role role) {
  const Visit visit;
  const bool idle = role == Role::idle;
  Wait wait{visit.lock(object, type), 0, now()};
  wait.stack = visit.sample(idle ? Moment::idle : Moment::spin, wait.lock, wait.start_ns);
  if (wait.stack != 0) {
    wait.start_ns = now();
  }
  return std::exchange(t_state.open, {object, wait, fork_generation(), idle, false});
}

void before_park() {
  OpenWait& open = t_state.open;
  if (!is_ours(open) || open.idle || std::exchange(open.parked, true)) {
    return;
  }
  const Visit visit;
  blame_of(open.object).add_waiter(open.wait.start_ns);
  if (open.wait.stack == 0) {
    open.wait.stack = visit.sample(Moment::park, open.wait.lock, now());
  }
  visit.show_parked(open.wait);
}

void end_wait(const OpenWait& outer) {
  const Visit visit;
  OpenWait open = std::exchange(t_state.open, outer);
  if (!is_ours(open)) {
    return;
  }
  const Nanos end = now();
  const Nanos duration = end - std::min(end, open.wait.start_ns);
  if (open.parked) {
    blame_of(open.object).remove_waiter(end);
    visit.show_parked(is_ours(outer) && outer.parked ? outer.wait : Wait{});
  }
  if (open.wait.stack == 0 && duration >= kStall) {
    open.wait.stack = visit.sample(Moment::stall, open.wait.lock, end);
  }
  visit.add(open.idle ? Role::idle : Role::waiter, open.wait, duration);
}

Nanos take_blame(const void* object) {
  this_process();  // A forked child first forgets its parent's waiters.
  return blame_of(object).take(now());
}

void after_release(const void* object, LockType type, Nanos blame) {
  add_instant(object, type, Role::holder, blame >= kStall ? Moment::stall : Moment::release, blame);
}

void after_revocation(const void* object, LockType type) {
  add_instant(object, type, Role::revoker, Moment::revocation, 0);
}

}  // namespace mw::profile
