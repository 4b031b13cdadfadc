#include "lib/observe/profile/thread_log.hpp"

#include <utility>

#include "lib/observe/profile/budget.hpp"
#include "lib/observe/profile/clock.hpp"
#include "lib/observe/profile/threads.hpp"

namespace mw::profile {
namespace {

constinit std::array<SampleBudget, static_cast<size_t>(Moment::count)> g_budgets;

void count_dropped(uint64_t Dropped::*counter, uint64_t amount = 1) {
  shared(g_arena.at<Header>(0).dropped.*counter).fetch_add(amount, kRelaxed);  // Only a count.
}

void add_to(Ref tally, Nanos duration) {
  Sums& sums = g_arena.at<TallyEntry>(tally).sums;
  ++sums.count;
  sums.total_ns += duration;
  sums.max_ns = std::max(sums.max_ns, duration);
}

Ref find_tally(Ref thread, Role role, const Wait& event, uint32_t magnitude, Room room) {
  if (thread == 0 || event.lock == 0) {
    return 0;
  }
  return g_arena.find_or(key_of(Tag::tally, thread, event.lock, event.stack, role, magnitude), [&] {
    return g_arena.append(TallyEntry{{}, thread, event.lock, event.stack, role, magnitude, 0, {}},
                          room);
  });
}

}  // namespace

// Relaxed: these are only sums.
void add_shared(Sums& sums, Nanos duration, uint32_t count) {
  shared(sums.count).fetch_add(count, kRelaxed);
  shared(sums.total_ns).fetch_add(duration * count, kRelaxed);
  Nanos longest = shared(sums.max_ns).load(kRelaxed);
  while (longest < duration &&
         !shared(sums.max_ns).compare_exchange_weak(longest, duration, kRelaxed)) {
  }
}

void ThreadLog::open(Ref process, Nanos time) {
  const auto fill = [&](ThreadEntry& entry) {
    entry.process = process;
    entry.tid = own_tid();
    entry.name = name_of_thread(entry.tid);
    entry.first_ns = time;
  };
  process_ = process;
  thread_ = process != 0 ? g_arena.append<ThreadEntry>(0, fill, Room::thread) : 0;
  last_ = {};
}

Ref ThreadLog::other_threads() const {
  return g_arena.find_or(key_of(Tag::thread, process_), [&] {
    return g_arena.append(ThreadEntry{{}, process_, 0, {"other threads"}, {}, 0, 0, 0},
                          Room::incident);
  });
}

// Memory that is used again for a lock of another class is another lock.
Ref ThreadLog::find_lock(const void* object, LockType type, Room room) const {
  if (process_ == 0) {
    return 0;
  }
  const auto address = reinterpret_cast<uintptr_t>(object);
  const Ref maker = g_arena.maker_of(object);
  const auto append = [&]() -> Ref {
    if (!g_arena.has(room)) {
      return 0;
    }
    const CodeAddress place = code_address_of(address);
    const auto fill = [&](LockEntry& entry) {
      entry = {entry.head, process_, type, address, place, maker, maker != 0, 0, {}};
    };
    return g_arena.append<LockEntry>(sizeof(Untallied), fill, room);
  };
  const Key key = key_of(Tag::lock, address, process_, type, maker);
  const Ref first = g_arena.find_or(key, append);
  const Ref module = first != 0 ? g_arena.at<LockEntry>(first).place.module : 0;
  if (module == 0 || unloads_so_far() == 0) [[likely]] {
    return first;
  }
  const Ref module_now = code_address_of(address).module;  // Another may have taken its address.
  return module_now == module ? first : g_arena.find_or(mixed(key, module_now), append);
}

Ref ThreadLog::sample(Moment moment, Ref lock, Nanos time, Room room) const {
  SampleBudget& budget = g_budgets[static_cast<size_t>(moment)];
  if (lock == 0 || !budget.allows(key_of(lock), time)) [[likely]] {
    return 0;
  }
  if (thread_ != 0) {
    auto& thread = g_arena.at<ThreadEntry>(thread_);
    thread.name = name_of_thread(thread.tid);  // Threads often name themselves late.
  }
  const Ref stack = record_stack(kMaxFrames, room);
  budget.spend(key_of(lock), time, std::max(time, Clock::exact()));
  if (stack == 0) {
    count_dropped(&Dropped::stacks);
  }
  return stack;
}

void ThreadLog::show_parked(const Wait& wait, bool is_idle) const {
  if (thread_ != 0) {
    g_arena.at<ThreadEntry>(thread_).is_idle = is_idle;
    g_arena.at<ThreadEntry>(thread_).parked = wait;
  }
}

void ThreadLog::add_time_asleep(Nanos duration) const {
  if (thread_ != 0) {
    g_arena.at<ThreadEntry>(thread_).asleep_ns += duration;
  }
}

void ThreadLog::add(Role role, const Wait& event, Nanos duration) {
  const bool usual = role == Role::waiter && event.lock == last_.lock && event.stack == 0 &&
                     magnitude_of(duration) == 0;
  if (usual && last_.short_waits == 0) {
    last_.short_waits = find_tally(thread_, role, event, 0, Room::thread);
  }
  if (usual && last_.short_waits != 0) [[likely]] {
    add_to(last_.short_waits, duration);
  } else {
    add_in_full(role, event, duration);
  }
}

[[gnu::noinline]] void ThreadLog::add_in_full(Role role, Wait event, Nanos duration) {
  if (event.lock == 0) {
    count_dropped(&Dropped::events);
    count_dropped(&Dropped::wait_ns, role == Role::waiter ? duration : 0);
    return;
  }
  const uint32_t magnitude = magnitude_of(duration);
  Ref tally = find_tally(thread_, role, event, magnitude, Room::thread);
  if (tally != 0) [[likely]] {
    add_to(tally, duration);
  } else {
    const Room room = duration >= kStall && role != Role::idle ? Room::incident : Room::site;
    tally = find_tally(other_threads(), role, event, magnitude, room);
    if (tally == 0 && std::exchange(event.stack, 0) != 0) {
      count_dropped(&Dropped::stacks);
      tally = find_tally(other_threads(), role, event, magnitude, room);  // It may exist already.
    }
    auto& untallied = g_arena.at<Untallied>(event.lock + sizeof(LockEntry));
    add_shared(
        tally != 0 ? g_arena.at<TallyEntry>(tally).sums : untallied[static_cast<size_t>(role)],
        duration);
  }
  if (duration >= kShortestSpanNs && tally != 0) {
    g_arena.add_span(tally, event.start_ns, duration);
  } else if (duration >= kShortestSpanNs) {
    count_dropped(&Dropped::spans);
  }
}

}  // namespace mw::profile
