#include "tools/markword/dump/lock_graph.hpp"

#include <pthread.h>

#include <algorithm>
#include <queue>

#include "lib/preload/mutex.hpp"

namespace mw::dump {
namespace {

// For memory that may be anything.
bool is_held_mutex(const pthread_mutex_t& mutex) {
  const auto& fields = mutex.__data;
  const bool recursive = (fields.__kind & Mutex::kType) == PTHREAD_MUTEX_RECURSIVE;
  return is_plain(&mutex) && fields.__nusers > 0 && (fields.__count > 0) == recursive &&
         (fields.__lock == MutexWord::kHeld || fields.__lock == MutexWord::kContended);
}

// A lock record or a monitor proves a hold only if the lock's word agrees, as in the runtime.
class GraphReader {
 public:
  GraphReader(const Process& process, const Descriptor& runtime)
      : process_(process), runtime_(runtime) {}

  LockGraph read(const std::set<pid_t>& stopped, std::span<const uintptr_t> variables) {
    for_each_item(process_, runtime_.threads, [&](ThreadId id, const ThreadRecord& thread) {
      if (thread.id == id && thread.life != 0) {
        add_thread(thread, stopped.contains(thread.safepoint.tid()));
      }
    });
    for_each_item(process_, runtime_.monitors, [&](Handle handle, const ObjectMonitor& monitor) {
      const auto word = reinterpret_cast<uintptr_t>(monitor.word);
      if (word != 0 && mark_at(word).names_monitor(handle)) {
        add_unrecorded_hold(word, monitor.recursions);
      }
    });
    for (const auto& [tid, blocker] : blockers_) {
      graph_.threads[tid].wait = read_wait(tid, blocker);
    }
    for (const uintptr_t address : variables) {
      const auto mutex = process_.read(reinterpret_cast<const pthread_mutex_t*>(address));
      if (mutex && is_held_mutex(*mutex) && graph_.threads.contains(mutex->__data.__owner)) {
        add_mutex_hold(address, *mutex);
      }
    }
    return std::move(graph_);
  }

 private:
  [[nodiscard]] uint64_t bits_at(uintptr_t word) const {
    return process_.read(reinterpret_cast<const uint64_t*>(word)).value_or(0);
  }
  [[nodiscard]] MarkWord mark_at(uintptr_t word) const { return MarkWord(bits_at(word)); }

  static HoldKind kind_of(MarkWord mark) {
    return mark.is_biased() ? HoldKind::biased
           : mark.is_thin() ? HoldKind::thin
                            : HoldKind::inflated;
  }

  // False if it is known already.
  bool add_hold_by_tid(uintptr_t word, pid_t tid, Hold hold) {
    if (tid == 0 || !graph_.locks[word].holders.emplace(tid, hold).second) {
      return false;
    }
    graph_.threads[tid].held.push_back(word);
    return true;
  }

  // Also false if the thread is not known.
  bool add_hold(uintptr_t word, ThreadId thread, Hold hold) {
    const auto tid = tids_.find(thread);
    return tid != tids_.end() && add_hold_by_tid(word, tid->second, hold);
  }

  void add_thread(const ThreadRecord& thread, bool is_stopped) {
    const pid_t tid = tids_[thread.id] = thread.safepoint.tid();
    graph_.threads[tid].unlisted_holds +=
        static_cast<int32_t>(thread.unrecorded_holds + thread.unrecorded_holds_by_others);
    for (const LockRecord& record : thread.records) {
      if (record.object != 0) {
        add_recorded_hold(thread.id, record);
      }
    }
    if (is_stopped && thread.blocker.kind != BlockKind::none) {
      blockers_[tid] = thread.blocker;
    }
  }

  void add_recorded_hold(ThreadId thread, const LockRecord& record) {
    const uintptr_t word = record.object & ~(MW_INTERNAL_LEAVING | kReading);
    if ((record.object & kReading) != 0) {
      if (RwWord(bits_at(word)).honours(record.displaced)) {
        add_hold(word, thread, {HoldKind::reading});
      }
    } else if (const MarkWord mark = mark_at(word);
               !mark.is_unlocked() && mark.thread() == thread) {
      add_hold(word, thread, {kind_of(mark), uint64_t{record.depth} + 1});
    }
  }

  void add_unrecorded_hold(uintptr_t word, uint32_t recursions) {
    const MarkWord mark = mark_at(word);
    if ((mark.is_inflated() || mark.is_unrecorded()) &&
        add_hold(word, mark.thread(), {kind_of(mark), uint64_t{recursions} + mark.depth() + 1})) {
      --graph_.threads[tids_[mark.thread()]].unlisted_holds;
    }
  }

  Wait read_wait(pid_t tid, Blocker blocker) {
    const auto object = reinterpret_cast<uintptr_t>(blocker.object);
    Wait wait{object, blocker.kind, {}};
    if (wait.kind == BlockKind::read_lock || wait.kind == BlockKind::write_lock) {
      read_rwlock_wait(wait);
    } else if (wait.kind == BlockKind::enter_mutex) {
      read_mutex_wait(wait);
    } else if (wait.kind != BlockKind::condition_wait) {
      // A thread in mw_wait also needs its monitor back, whether it is notified or not.
      add_unrecorded_hold(wait.word, 0);
      wait.behind = holders_of(wait.word);
      wait.behind.erase(tid);  // It has only just got the lock, and not yet said so.
    }
    return wait;
  }

  void add_mutex_hold(uintptr_t address, const pthread_mutex_t& mutex) {
    const auto& fields = mutex.__data;
    const HoldKind kind = fields.__lock == MutexWord::kContended              ? HoldKind::inflated
                          : reinterpret_cast<const Mutex&>(mutex).has_token() ? HoldKind::biased
                                                                              : HoldKind::thin;
    add_hold_by_tid(address, fields.__owner, {kind, std::max(fields.__count, 1U), true});
  }

  // A mutex names its owner only once that thread's wait is over.
  void read_mutex_wait(Wait& wait) {
    if (const auto mutex = process_.read(reinterpret_cast<const pthread_mutex_t*>(wait.word))) {
      add_mutex_hold(wait.word, *mutex);
    }
    wait.behind = holders_of(wait.word);
  }

  void read_rwlock_wait(Wait& wait) {
    const RwWord word(bits_at(wait.word));
    const auto lock = process_.read(reinterpret_cast<const RwLock*>(wait.word));
    if (!word.has(RwWord::kWriter)) {
      graph_.locks[wait.word].unnamed_readers = word.readers();
    } else if (lock) {
      add_hold_by_tid(wait.word, lock->writer(), {HoldKind::writing});
    }
    if (wait.kind == BlockKind::write_lock || word.has(RwWord::kWriter)) {
      wait.behind = holders_of(wait.word);
    } else if (!word.admits_reader(preference_at(wait.word))) {
      for (const auto& [tid, other] : blockers_) {
        if (other.kind == BlockKind::write_lock &&
            reinterpret_cast<uintptr_t>(other.object) == wait.word) {
          wait.behind.insert(tid);
        }
      }
    }
  }

  [[nodiscard]] Preference preference_at(uintptr_t rwlock) const {
    const auto lock = process_.read(reinterpret_cast<const pthread_rwlock_t*>(rwlock));
    return lock ? static_cast<Preference>(lock->__data.__flags) : Preference::readers;
  }

  std::set<pid_t> holders_of(uintptr_t word) {
    std::set<pid_t> tids;
    for (const auto& [tid, hold] : graph_.locks[word].holders) {
      tids.insert(tid);
    }
    return tids;
  }

  const Process& process_;
  const Descriptor& runtime_;
  LockGraph graph_;
  std::map<ThreadId, pid_t> tids_;
  std::map<pid_t, Blocker> blockers_;
};

// The shortest cycle in which `first` waits behind `second`, or none.
Cycle cycle_through(const LockGraph& graph, pid_t first, pid_t second) {
  std::map<pid_t, pid_t> reached_from{{second, first}};
  for (std::queue<pid_t> queue({second}); !queue.empty(); queue.pop()) {
    if (const auto& wait = graph.threads.at(queue.front()).wait) {
      for (const pid_t next : wait->behind) {
        if (reached_from.emplace(next, queue.front()).second) {
          queue.push(next);
        }
      }
    }
  }
  if (!reached_from.contains(first)) {
    return {};
  }
  Cycle cycle;
  for (pid_t tid = first; cycle.empty() || tid != first;) {
    cycle.push_back(tid = reached_from.at(tid));
  }
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace

LockGraph read_lock_graph(const Process& process, const Descriptor& runtime,
                          const std::set<pid_t>& stopped, std::span<const uintptr_t> variables) {
  return GraphReader(process, runtime).read(stopped, variables);
}

std::vector<Cycle> find_deadlocks(const LockGraph& graph) {
  std::vector<Cycle> cycles;
  std::set<std::pair<pid_t, pid_t>> covered;
  for (const auto& [tid, thread] : graph.threads) {
    for (const pid_t next : thread.wait ? thread.wait->behind : std::set<pid_t>{}) {
      const Cycle cycle = covered.contains({tid, next}) ? Cycle{} : cycle_through(graph, tid, next);
      for (size_t i = 0; i < cycle.size(); ++i) {
        covered.emplace(cycle[i], cycle[(i + 1) % cycle.size()]);
      }
      if (!cycle.empty()) {
        cycles.push_back(cycle);
      }
    }
  }
  return cycles;
}

}  // namespace mw::dump
