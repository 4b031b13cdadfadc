#include "lib/policy/runs.hpp"

#include "futex/spin.hpp"
#include "lib/thread/waiting.hpp"

namespace mw {
namespace {

// A look takes the lock's cache line from the runner, which needs about this long to get it back.
constexpr Nanos kGapInRun = 200;

// So looks become rarer as a run goes on.
constexpr Nanos kFirstLook = 250;
constexpr Nanos kRarestLook = 8 * kMicrosecond;

// From one look to the longest turn in three steps. Longer turns gained nothing measurable.
constexpr Nanos kLeastPatience = kFirstLook;
constexpr Nanos kMostPatience = 50 * kMicrosecond;
constexpr uint32_t kGrowth = 8;

// What entries and exits change. Those of a biased lock leave its word alone.
uint64_t trace_of(Lock lock, MarkWord mark) {
  const ThreadRecord* owner = mark.is_biased() ? g_threads.find(mark.thread()) : nullptr;
  return owner != nullptr ? shared(owner->home(lock.word).object).load(kRelaxed) : mark.bits();
}

bool trace_changes_within(Nanos time, Lock lock, uint64_t trace) {
  for (Spinner spinner(time, 0, 0); spinner.pause();) {
    if (trace_of(lock, lock.load()) != trace) {
      return true;
    }
  }
  return false;
}

bool has_ended(Lock lock, MarkWord mark) {
  const uint64_t trace = trace_of(lock, mark);
  const bool free =
      mark.is_biased() ? (trace & ~MW_INTERNAL_LEAVING) != lock.name() : mark.is_free();
  return free && !trace_changes_within(kGapInRun, lock, trace);
}

}  // namespace

bool changes_within(Nanos time, Lock lock, MarkWord mark) {
  return trace_changes_within(time, lock, mark.bits());
}

bool is_in_a_run(Lock lock) {
  const MarkWord mark = lock.load();
  return mark.is_free() && changes_within(kGapInRun, lock, mark);
}

// Patience is a hint, so relaxed: a stale one makes one turn too long or too short.
void let_run_go_on(ThreadRecord& self, Lock lock) {
  const Nanos patience = std::max(shared(self.patience).exchange(0, kRelaxed), kLeastPatience);
  Nanos lasted = 0;
  ThreadId runner = MarkWord::kNobody;
  for (Spinner spinner(patience, kFirstLook, kRarestLook); spinner.pause();) {
    const MarkWord mark = lock.load();
    if (has_ended(lock, mark) || owner_is_parked(mark)) {
      break;
    }
    lasted = spinner.elapsed();
    runner = mark.is_free() ? runner : mark.thread();
  }
  if (ThreadRecord* thread = g_threads.find(runner)) {
    shared(thread->patience).store(std::min(kGrowth * lasted, kMostPatience), kRelaxed);
  }
}

}  // namespace mw
