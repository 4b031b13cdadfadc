// The word and the owner's depth are read with no lock, and count if the word is the same
// afterwards. The queues can be walked only under their lock. A snapshot does not wait long for
// that lock, as its holder may be stopped in a signal handler. For the same reason it blocks
// signals while it holds the lock itself.
#include "lib/monitor/snapshot.hpp"

#include <cerrno>

#include "futex/signals_blocked.hpp"
#include "futex/spin.hpp"
#include "lib/monitor/inflation.hpp"
#include "lib/queue/interrupt.hpp"

namespace mw {
namespace {

// The first naps only spin. The rest sleep for 2 ms in all, so a preempted holder can use our CPU.
constexpr int kNapsForQueues = 39;

// A deliberate race: the owner changes its depth by plain stores, to keep re-entry cheap. Whatever
// this reads was the depth at some moment, and is only reported.
[[gnu::no_sanitize_thread, gnu::noinline]] uint32_t peek(const volatile uint32_t& count) {
  return count;
}

// 0 if the thread does not hold the lock. depth.hpp tells where the count is.
uint32_t entries_by(const ThreadRecord& thread, Lock lock, MarkWord mark) {
  if (mark.is_biased()) {
    return is_recorded_at_home(thread, lock) ? peek(thread.home(lock.word).depth) + 1 : 0;
  }
  if (mark.is_inflated()) {
    const ObjectMonitor& monitor = g_monitors.items()[mark.monitor()];
    mark = MarkWord(shared(monitor.replaced).load());
    if (!mark.is_thin() || mark.is_unrecorded()) {
      return peek(monitor.recursions) + 1;
    }
  }
  return (mark.is_unrecorded() ? mark.depth() : peek(thread.records[mark.slot()].depth)) + 1;
}

// Fills in all but the queues, and returns the word of which that is true.
MarkWord read_owner(Lock lock, mw_snapshot_t& snapshot) {
  MarkWord mark;
  do {
    mark = lock.load();
    snapshot = {};
    snapshot.state = static_cast<mw_state_t>(mark.tag());
    if (const ThreadRecord* thread = mark.is_free() ? nullptr : g_threads.find(mark.thread())) {
      snapshot.depth = entries_by(*thread, lock, mark);
      snapshot.owner = snapshot.depth != 0 ? name_of(*thread) : 0;
      snapshot.biased_to = mark.is_biased() ? name_of(*thread) : 0;
    }
  } while (lock.load() != mark);
  return mark;
}

// A thread unlinks its waiter only after it has taken the lock, for which it may use another.
bool is_waiting(const ObjectWaiter& waiter, ThreadId owner) {
  const WaiterState state = waiter.load_state();
  return state != WaiterState::abandoned && state != WaiterState::leaving &&
         state != WaiterState::signalled && (waiter.thread != owner || waiter.request != 0);
}

int read_queues(const ObjectMonitor& monitor, ThreadId owner, mw_snapshot_t& snapshot,
                std::span<mw_thread_t> threads) {
  size_t* const counts[] = {&snapshot.cxq, &snapshot.entry_list, &snapshot.wait_set};
  size_t total = 0;
  monitor.for_each_waiter([&](ObjectMonitor::Queue queue, const ObjectWaiter& waiter) {
    if (is_waiting(waiter, owner)) {
      ++*counts[static_cast<size_t>(queue)];
      if (total++ < threads.size()) {
        threads[total - 1] = name_of(g_threads[waiter.thread]);
      }
    }
  });
  return total <= threads.size() ? 0 : ERANGE;
}

// EBUSY if the queue lock is taken, or the monitor is no longer the lock's. As in MonitorGuard, cxq
// is read before the word.
int try_with_queues(Lock lock, ObjectMonitor& monitor, mw_snapshot_t& snapshot,
                    std::span<mw_thread_t> threads) {
  const SignalsBlocked blocked;
  if (!monitor.queue_lock.try_lock_briefly()) {
    return EBUSY;
  }
  const bool is_open = !ObjectMonitor::is_closed(monitor.load_cxq());
  const MarkWord mark = read_owner(lock, snapshot);
  const int outcome = !mark.names_monitor(monitor.handle) ? EBUSY
                      : is_open ? read_queues(monitor, mark.thread(), snapshot, threads)
                                : 0;
  monitor.queue_lock.unlock();
  return outcome;
}

}  // namespace

int take_snapshot(Lock lock, mw_snapshot_t& snapshot, std::span<mw_thread_t> threads) {
  Nap nap;
  for (int naps = 0;; ++naps) {
    const MarkWord mark = read_owner(lock, snapshot);
    if (!mark.is_inflated()) {
      return 0;
    }
    if (naps == kNapsForQueues) {
      return EAGAIN;
    }
    const int outcome =
        try_with_queues(lock, g_monitors.items()[mark.monitor()], snapshot, threads);
    if (outcome != EBUSY) {
      return outcome;
    }
    nap.take();
  }
}

}  // namespace mw
