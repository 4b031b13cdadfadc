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

// Relaxed: these are only sums.
void add_untallied(Ref lock, Role role, Nanos duration) {
  Sums& sums = g_arena.at<Untallied>(lock + sizeof(LockEntry))[static_cast<size_t>(role)];
  shared(sums.count).fetch_add(1, kRelaxed);
  shared(sums.total_ns).fetch_add(duration, kRelaxed);
  Nanos longest = shared(sums.max_ns).load(kRelaxed);
  while (longest < duration &&
         !shared(sums.max_ns).compare_exchange_weak(longest, duration, kRelaxed)) {
  }
}

void append_span(Ref tally, Nanos start, Nanos duration) {
  const auto fill = [&](SpanEntry& entry) { entry = {entry.head, tally, 0, start, duration}; };
  if (tally == 0 || g_arena.append<SpanEntry>(0, fill) == 0) {
    count_dropped(&Dropped::spans);
  }
}

}  // namespace

void ThreadLog::open(Ref process) {
  const auto fill = [&](ThreadEntry& entry) {
    entry.process = process;
    entry.tid = own_tid();
    entry.name = name_of_thread(entry.tid);
  };
  process_ = process;
  thread_ = process != 0 ? g_arena.append<ThreadEntry>(0, fill) : 0;
  last_ = {};
}

Ref ThreadLog::find_lock(const void* object, LockType type) const {
  if (process_ == 0) {
    return 0;
  }
  const auto address = reinterpret_cast<uintptr_t>(object);
  const auto append = [&] {
    const CodeAddress place = code_address_of(address);
    return g_arena.append<LockEntry>(sizeof(Untallied), [&](LockEntry& entry) {
      entry = {entry.head, process_, type, address, place, 0, 0, 0, {}};
    });
  };
  const Key key = key_of(Tag::lock, address, process_, type);
  const Ref first = g_arena.find_or(key, append);
  const Ref module = first != 0 ? g_arena.at<LockEntry>(first).place.module : 0;
  if (module == 0 || unloads_so_far() == 0) [[likely]] {
    return first;
  }
  const Ref module_now = code_address_of(address).module;  // Another may have taken its address.
  return module_now == module ? first : g_arena.find_or(mixed(key, module_now), append);
}

Ref ThreadLog::find_tally(Role role, const Wait& event, uint32_t magnitude) const {
  if (thread_ == 0 || event.lock == 0) {
    return 0;
  }
  return g_arena.find_or(
      key_of(Tag::tally, thread_, event.lock, event.stack, role, magnitude), [&] {
        return g_arena.append<TallyEntry>(0, [&](TallyEntry& entry) {
          entry = {entry.head, thread_, event.lock, event.stack, role, magnitude, 0, {}};
        });
      });
}

Ref ThreadLog::sample(Moment moment, Ref lock, Nanos time) const {
  SampleBudget& budget = g_budgets[static_cast<size_t>(moment)];
  if (thread_ == 0 || lock == 0 || !budget.allows(key_of(lock), time)) [[likely]] {
    return 0;
  }
  auto& thread = g_arena.at<ThreadEntry>(thread_);
  thread.name = name_of_thread(thread.tid);  // Threads often name themselves late.
  const Ref stack = record_stack();
  budget.spend(key_of(lock), time, std::max(time, Clock::exact()));
  if (stack == 0) {
    count_dropped(&Dropped::stacks);
  }
  return stack;
}

void ThreadLog::show_parked(const Wait& wait) const {
  if (thread_ != 0) {
    g_arena.at<ThreadEntry>(thread_).parked = wait;
  }
}

void ThreadLog::add(Role role, const Wait& event, Nanos duration) {
  const bool usual = role == Role::waiter && event.lock == last_.lock && event.stack == 0 &&
                     magnitude_of(duration) == 0;
  if (usual && last_.short_waits == 0) {
    last_.short_waits = find_tally(role, event, 0);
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
  Ref tally = find_tally(role, event, magnitude_of(duration));
  if (tally == 0 && std::exchange(event.stack, 0) != 0) {
    count_dropped(&Dropped::stacks);
    tally = find_tally(role, event, magnitude_of(duration));  // This one may exist already.
  }
  if (tally != 0) {
    add_to(tally, duration);
  } else {
    add_untallied(event.lock, role, duration);
  }
  if (duration >= kShortestSpanNs) {
    append_span(tally, event.start_ns, duration);
  }
}

}  // namespace mw::profile
