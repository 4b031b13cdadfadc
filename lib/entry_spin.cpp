#include "lib/entry_spin.hpp"

#include "lib/thread_record.hpp"

namespace mw {
namespace {

constexpr Nanos kLongestSpin = 64 * kMicrosecond;
constexpr Nanos kFirstDelay = 100;
constexpr Nanos kLongestDelay = 8 * kMicrosecond;

constexpr Nanos kGapInRun = 40;
constexpr Nanos kPatience = 50 * kMicrosecond;

Spinner spinner_for(Lock lock) {
  return {kLongestSpin >> lock.load().spin_debt(), kFirstDelay, kLongestDelay};
}

bool owner_is_parked(MarkWord mark) {
  const ThreadRecord* owner = mark.is_unlocked() ? nullptr : g_threads.find(mark.thread());
  return owner != nullptr && shared(owner->parked).load(kRelaxed);
}

}  // namespace

bool is_taken_within(Nanos time, Lock lock, MarkWord mark) {
  for (Spinner spinner(time, 0, 0); spinner.pause();) {
    if (lock.load() != mark) {
      return true;
    }
  }
  return false;
}

EntrySpin::EntrySpin(Lock lock, bool is_queued)
    : lock_(lock), is_queued_(is_queued), spinner_(spinner_for(lock)) {}

bool EntrySpin::await_chance() {
  in_vain_ = !spinner_.pause();
  const MarkWord mark = lock_.load();
  if (in_vain_ || owner_is_parked(mark)) {
    in_vain_ = true;
    return false;
  }
  if (has_been_patient_ || !mark.is_free() || !is_in_a_run(mark)) {
    return true;
  }
  if (mark.is_inflated() && !is_queued_) {
    return false;  // Others have waited for longer, and one of them is watching already.
  }
  let_run_go_on();
  return true;
}

bool EntrySpin::is_in_a_run(MarkWord mark) const { return is_taken_within(kGapInRun, lock_, mark); }

void EntrySpin::let_run_go_on() {
  for (Spinner patience(kPatience, kLongestDelay, kLongestDelay); patience.pause();) {
    if (const MarkWord mark = lock_.load(); mark.is_free() && !is_in_a_run(mark)) {
      break;
    }
  }
  has_been_patient_ = true;
  spinner_ = spinner_for(lock_);
}

}  // namespace mw
