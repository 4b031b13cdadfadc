// Nothing that a thread has noted is believed by itself. A lock record or a monitor proves a hold
// only if the lock's word agrees, as in the runtime. A blocker proves a wait only if the kernel
// agrees, since a signal handler may have jumped out of that wait.
#include "tools/markword/dump/lock_graph.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <set>

#include "lib/observe/glibc_waits.hpp"
#include "lib/preload/mutex.hpp"

namespace mw::dump {
namespace {

// Of glibc's __kind. A robust mutex has kShared whether it is or not.
constexpr int kRobust = 16, kInherits = 32, kProtects = 64, kShared = 128;

// "it is robust and priority-inheriting". Empty for a plain one.
std::string remark_on(const pthread_mutex_t& mutex) {
  const int kind = mutex.__data.__kind;
  std::vector<std::string_view> traits;
  if ((kind & (kRobust | kShared)) != 0) {
    traits.emplace_back((kind & kRobust) != 0 ? "robust" : "process-shared");
  }
  if ((kind & (kInherits | kProtects)) != 0) {
    traits.emplace_back((kind & kInherits) != 0 ? "priority-inheriting" : "priority-protected");
  }
  return traits.empty() ? "" : fmt::format("it is {}", fmt::join(traits, " and "));
}

// For memory that may be anything.
bool is_held_mutex(const pthread_mutex_t& mutex) {
  const auto& fields = mutex.__data;
  const bool recursive = (fields.__kind & Mutex::kType) == PTHREAD_MUTEX_RECURSIVE;
  return is_plain(&mutex) && fields.__nusers > 0 && (fields.__count > 0) == recursive &&
         (fields.__lock == MutexWord::kHeld || fields.__lock == MutexWord::kContended);
}

HoldKind kind_of(MarkWord mark) {
  return mark.is_biased() ? HoldKind::biased : mark.is_thin() ? HoldKind::thin : HoldKind::inflated;
}

HoldKind kind_of(const Mutex& mutex) {
  return mutex.load().lock == MutexWord::kContended ? HoldKind::inflated
         : mutex.has_token()                        ? HoldKind::biased
                                                    : HoldKind::thin;
}

class GraphReader {
 public:
  GraphReader(const Process& process, const Descriptor& runtime, const LiveThreads& live,
              ForeignWaits& foreign)
      : process_(process),
        runtime_(runtime),
        live_(live),
        foreign_(foreign),
        startup_(process.read(runtime.startup).value_or(Startup{})) {}

  LockGraph read(std::span<const uintptr_t> variables) {
    for_each_item(process_, runtime_.threads, [&](ThreadId id, const ThreadRecord& thread) {
      if (thread.id == id && thread.life != 0) {
        add_thread(thread);
      }
    });
    for_each_item(process_, runtime_.monitors, [&](Handle handle, const ObjectMonitor& monitor) {
      const auto word = reinterpret_cast<uintptr_t>(monitor.word);
      if (word != 0 && mark_at(word).names_monitor(handle)) {
        add_unrecorded_hold(word, monitor.recursions);
      }
    });
    for (const auto& [tid, thread] : live_) {
      if (const auto blocker = blocker_in_glibc(thread)) {
        in_glibc_.insert(reinterpret_cast<uintptr_t>(blocker->object));
        add_blocker(tid, *blocker);
      }
    }
    for (const uintptr_t address : variables) {
      const auto mutex = read_at<pthread_mutex_t>(address);
      if (mutex && is_held_mutex(*mutex) && may_hold_mutexes(mutex->__data.__owner)) {
        add_mutex_hold(address, *mutex);
      }
    }
    for (const auto& [tid, thread] : live_) {
      if (thread.call && is_futex_wait(*thread.call, process_)) {
        const auto blocker = blockers_.find(tid);
        graph_.threads[tid].wait = blocker != blockers_.end() ? lock_wait(tid, blocker->second)
                                                              : other_wait(thread, *thread.call);
      } else if (const auto spin = foreign_.of_runner(thread)) {
        graph_.threads[tid].wait = foreign_wait(*spin);
      }
    }
    find_objects();
    return std::move(graph_);
  }

 private:
  void find_objects() {
    const auto note = [&](Handle, const ObjectEntry& entry, const ObjectEntry* remote) {
      const auto word = reinterpret_cast<uintptr_t>(&remote->word);
      if (entry.object != 0 && graph_.locks.contains(word)) {
        graph_.objects[word] = entry.object;
      }
    };
    for_each_remote_item(process_, runtime_.object_entries, note);
  }

  template <class T>
  [[nodiscard]] std::optional<T> read_at(uintptr_t address) const {
    return process_.read(reinterpret_cast<const T*>(address));
  }
  [[nodiscard]] uint64_t bits_at(uintptr_t word) const {
    return read_at<uint64_t>(word).value_or(0);
  }
  [[nodiscard]] MarkWord mark_at(uintptr_t word) const { return MarkWord(bits_at(word)); }

  [[nodiscard]] bool has_had_record(pid_t tid) const {
    const auto part = reinterpret_cast<uintptr_t>(runtime_.used_tids) + UsedTids::byte_of(tid);
    return tid > 0 && (read_at<uint8_t>(part).value_or(0) & UsedTids::bit_of(tid)) != 0;
  }

  // Threads get no record while every lock is left to glibc.
  [[nodiscard]] bool may_hold_mutexes(pid_t tid) const {
    return startup_.obstacle != nullptr ? live_.contains(tid) : has_had_record(tid);
  }

  [[nodiscard]] bool is_in_glibc(uintptr_t word) const {
    return startup_.obstacle != nullptr || in_glibc_.contains(word);
  }

  // A lock that is shared among processes can be followed only to a holder in this one.
  [[nodiscard]] bool can_follow(Blocker blocker) const {
    const auto word = reinterpret_cast<uintptr_t>(blocker.object);
    if (blocker.kind == BlockKind::enter_mutex) {
      const auto mutex = read_at<pthread_mutex_t>(word);
      return mutex &&
             ((mutex->__data.__kind & kShared) == 0 || live_.contains(mutex->__data.__owner));
    }
    const auto lock = read_at<pthread_rwlock_t>(word);
    return lock && (lock->__data.__shared == 0 || live_.contains(lock->__data.__cur_writer));
  }

  // glibc sleeps on some word of the object that it was given.
  [[nodiscard]] std::optional<Blocker> blocker_in_glibc(const LiveThread& thread) const {
    if (startup_.glibc_call == 0 || thread.registers.thread_pointer == 0 || !thread.call ||
        !is_futex_wait(*thread.call, process_)) {
      return std::nullopt;
    }
    const auto asked = read_at<GlibcCall>(thread.registers.thread_pointer + startup_.glibc_call)
                           .value_or(GlibcCall{});
    for (const auto& [blocker, size] : std::to_array<std::pair<Blocker, size_t>>({
             {{asked.mutex, BlockKind::enter_mutex}, sizeof(int)},
             {{asked.condition, BlockKind::condition_wait}, sizeof(pthread_cond_t)},
             {{asked.to_read, BlockKind::read_lock}, sizeof(pthread_rwlock_t)},
             {{asked.to_write, BlockKind::write_lock}, sizeof(pthread_rwlock_t)},
         })) {
      if (thread.call->arguments[0] - reinterpret_cast<uintptr_t>(blocker.object) < size &&
          (blocker.is_idle() || can_follow(blocker))) {
        return blocker;
      }
    }
    return std::nullopt;
  }

  // When a thread exits, glibc takes its id out of its descriptor. A new thread that is given the
  // same memory and the same id has cleared its thread-local variables.
  [[nodiscard]] bool belongs_to_live_thread(const ThreadRecord& record) const {
    constexpr size_t kSearched = 1024 / sizeof(pid_t);  // No descriptor has been that small.
    const auto fields = read_at<std::array<pid_t, kSearched>>(record.origin.pthread);
    const auto own = read_at<uintptr_t>(reinterpret_cast<uintptr_t>(record.origin.self));
    const pid_t tid = record.safepoint.tid();
    return live_.contains(tid) && fields && std::ranges::count(*fields, tid) > 0 && own &&
           *own != 0 &&
           process_.read(&reinterpret_cast<const ThreadRecord*>(*own)->id) == record.id;
  }

  // The waiters for a mutex or a read-write lock sleep on its word, and others on their own.
  [[nodiscard]] bool sleeps_for_blocker(const ThreadRecord& record, const LiveThread& live) const {
    if (record.blocker.kind == BlockKind::none || !live.was_stopped || !live.call) {
      return false;
    }
    const uintptr_t futex = live.call->arguments[0];
    const auto waiter = read_at<ObjectWaiter>(futex & -alignof(ObjectWaiter));
    return futex - reinterpret_cast<uintptr_t>(record.blocker.object) < sizeof(uint64_t) ||
           (waiter && waiter->object == record.blocker.object && waiter->thread == record.id);
  }

  void add_blocker(pid_t tid, Blocker blocker) {
    blockers_[tid] = blocker;
    if (blocker.kind == BlockKind::write_lock) {
      waiting_writers_[reinterpret_cast<uintptr_t>(blocker.object)].push_back(tid);
    }
  }

  void add_thread(const ThreadRecord& thread) {
    pid_t tid = thread.safepoint.tid();
    if (belongs_to_live_thread(thread)) {
      inherits_tid_[tid] = std::bit_cast<uint8_t>(thread.origin.inherits_tid) != 0;
      if (sleeps_for_blocker(thread, live_.at(tid))) {
        add_blocker(tid, thread.blocker);
      }
    } else {
      tid = -std::abs(tid);
    }
    tids_[thread.id] = tid;
    graph_.threads[tid].unlisted_holds +=
        static_cast<int32_t>(thread.unrecorded_holds + thread.unrecorded_holds_by_others);
    for (const LockRecord& record : thread.records) {
      if (record.object != 0) {
        add_recorded_hold(tid, thread, record);
      }
    }
    const RwHolds& holds = thread.rw_holds;
    graph_.threads[tid].unlisted_holds += static_cast<int32_t>(holds.unlisted);
    for (const uintptr_t entry :
         std::span(holds.entries, std::min(holds.listed, RwHolds::kMostListed))) {
      add_listed_hold(tid, RwHolds::lock_of(entry), RwHolds::mode_of(entry));
    }
  }

  // False if it is known already.
  bool add_hold(uintptr_t word, LockType type, pid_t tid, Hold hold) {
    LockState& lock = graph_.locks[word];
    lock.type = type;
    const bool is_new = lock.holders.emplace(tid, hold).second;
    if (is_new) {
      graph_.threads[tid].held.push_back(word);
    }
    return is_new;
  }

  void add_recorded_hold(pid_t tid, const ThreadRecord& thread, const LockRecord& record) {
    const uintptr_t word = read_note(record).lock & ~kReading;
    if ((record.object & kReading) != 0) {
      if (RwWord(bits_at(word)).honours(record.displaced)) {
        Hold hold{HoldKind::reading};
        hold.is_doubtful = std::bit_cast<uint8_t>(thread.origin.inherits_reads) != 0;
        add_hold(word, LockType::rwlock, tid, hold);
      }
    } else if (const MarkWord mark = mark_at(word);
               !mark.is_unlocked() && mark.thread() == thread.id) {
      add_hold(word, LockType::monitor, tid, {kind_of(mark), uint64_t{record.depth} + 1});
    }
  }

  // Of a read-write lock of the linked interface.
  void add_listed_hold(pid_t tid, uintptr_t word, RwMode mode) {
    const RwWord state(bits_at(word));
    if (mode == RwMode::write ? state.has(RwWord::kWriter) : state.may_be_read()) {
      add_hold(word, LockType::rwlock, tid,
               {mode == RwMode::write ? HoldKind::writing : HoldKind::reading});
      ++listed_holds_[word];
    }
  }

  void add_unrecorded_hold(uintptr_t word, uint32_t recursions) {
    const MarkWord mark = mark_at(word);
    const auto tid = tids_.find(mark.thread());
    if ((mark.is_inflated() || mark.is_unrecorded()) && tid != tids_.end() &&
        add_hold(word, LockType::monitor, tid->second,
                 {kind_of(mark), uint64_t{recursions} + mark.depth() + 1})) {
      --graph_.threads[tid->second].unlisted_holds;
    }
  }

  // For a lock that names its holder by the kernel's id. A thread gets a record with its first
  // lock, so if it has none yet, one that has had its id before it is the holder.
  void add_hold_by_tid(uintptr_t word, LockType type, pid_t tid, Hold hold) {
    if (const auto inherits = inherits_tid_.find(tid); inherits != inherits_tid_.end()) {
      hold.is_doubtful = inherits->second;
      add_hold(word, type, tid, hold);
    } else if (tid > 0) {
      add_hold(word, type, live_.contains(tid) && !has_had_record(tid) ? tid : -tid, hold);
    }
  }

  void add_mutex_hold(uintptr_t address, const pthread_mutex_t& mutex) {
    const HoldKind kind =
        is_in_glibc(address) ? HoldKind::in_glibc : kind_of(reinterpret_cast<const Mutex&>(mutex));
    add_hold_by_tid(address, LockType::mutex, mutex.__data.__owner,
                    {kind, std::max(mutex.__data.__count, 1U)});
  }

  size_t add_group(Group members) {
    graph_.groups.push_back(std::move(members));
    return graph_.groups.size() - 1;
  }

  Wait behind_holders(WaitKind kind, uintptr_t word, LockType type) {
    LockState& lock = graph_.locks[word];
    lock.type = type;
    const auto [group, is_new] = holder_groups_.try_emplace(word);
    if (is_new) {
      group->second = add_group({});
      for (const auto& [tid, hold] : lock.holders) {
        graph_.groups.back().push_back(tid);
      }
    }
    return {kind, type, word, group->second};
  }

  Wait lock_wait(pid_t tid, Blocker blocker) {
    const auto word = reinterpret_cast<uintptr_t>(blocker.object);
    switch (blocker.kind) {
      case BlockKind::condition_wait:
        return {WaitKind::signal, LockType::condition, word};
      case BlockKind::enter_mutex:
        return mutex_wait(word);
      case BlockKind::read_lock:
        return rwlock_wait(WaitKind::read, word);
      case BlockKind::write_lock:
        return rwlock_wait(WaitKind::write, word);
      case BlockKind::monitor_wait:  // It needs the monitor back, whether it is notified or not.
        return monitor_wait(WaitKind::notify, word, tid);
      default:
        return monitor_wait(WaitKind::enter, word, tid);
    }
  }

  // A mutex names its owner only once that thread's wait is over.
  Wait mutex_wait(uintptr_t word) {
    const auto mutex = read_at<pthread_mutex_t>(word).value_or(pthread_mutex_t{});
    add_mutex_hold(word, mutex);
    Wait wait = behind_holders(WaitKind::enter, word, LockType::mutex);
    wait.remark = remark_on(mutex);
    return wait;
  }

  // A monitor can be handed to a thread that is still asleep.
  Wait monitor_wait(WaitKind kind, uintptr_t word, pid_t tid) {
    add_unrecorded_hold(word, 0);
    return graph_.locks[word].holders.contains(tid) ? Wait{kind, LockType::monitor, word}
                                                    : behind_holders(kind, word, LockType::monitor);
  }

  struct RwState {
    std::optional<pid_t> writer;
    int32_t readers;
    bool admits_reader;
  };

  [[nodiscard]] RwState rwlock_at(uintptr_t word) const {
    const auto fields = read_at<pthread_rwlock_t>(word).value_or(pthread_rwlock_t{}).__data;
    if (is_in_glibc(word)) {
      constexpr int kReaderShift = 3;  // A reader of glibc's sleeps only because of a writer.
      return {fields.__cur_writer != 0 ? std::optional(fields.__cur_writer) : std::nullopt,
              static_cast<int32_t>(fields.__readers >> kReaderShift), false};
    }
    const RwWord state(bits_at(word));
    if (const auto listed = listed_holds_.find(word); listed != listed_holds_.end()) {
      const pid_t holder = graph_.locks.at(word).holders.begin()->first;
      return {state.has(RwWord::kWriter) ? std::optional(holder) : std::nullopt,
              std::max(state.readers() - listed->second, 0),
              state.admits_reader(Preference::turns)};
    }
    const pid_t writer = read_at<RwLock>(word).value_or(RwLock{}).writer();
    return {state.has(RwWord::kWriter) ? std::optional(writer) : std::nullopt, state.readers(),
            state.admits_reader(static_cast<Preference>(fields.__flags))};
  }

  Wait rwlock_wait(WaitKind kind, uintptr_t word) {
    const RwState state = rwlock_at(word);
    graph_.locks[word].type = LockType::rwlock;
    if (state.writer) {
      add_hold_by_tid(word, LockType::rwlock, *state.writer, {HoldKind::writing});
    } else {
      graph_.locks[word].unnamed_readers = state.readers;
    }
    if (kind == WaitKind::write || state.writer) {
      return behind_holders(kind, word, LockType::rwlock);
    }
    if (state.admits_reader) {
      return {kind, LockType::rwlock, word};
    }
    const auto [group, is_new] = writer_groups_.try_emplace(word);
    if (is_new) {
      group->second = add_group(waiting_writers_[word]);
    }
    return {WaitKind::read_after_writers, LockType::rwlock, word, group->second};
  }

  // A join sleeps for as long as the word is the other thread's id.
  Wait other_wait(const LiveThread& thread, const Sleeper& call) {
    const auto joined = live_.find(static_cast<pid_t>(call.arguments[2]));
    if (thread.was_stopped && joined != live_.end() && is_join(call, joined->second.tid)) {
      return {WaitKind::join, LockType::futex, call.arguments[0], add_group({joined->first})};
    }
    return foreign_wait(foreign_.of_sleeper(thread, live_));
  }

  // One that the preload has not seen the call for, or that a thread elsewhere holds.
  Wait glibc_mutex_wait(uintptr_t word) {
    if (can_follow({reinterpret_cast<const void*>(word), BlockKind::enter_mutex})) {
      in_glibc_.insert(word);
      return mutex_wait(word);
    }
    const auto mutex = read_at<pthread_mutex_t>(word).value_or(pthread_mutex_t{});
    Wait wait{WaitKind::foreign, LockType::mutex, word};
    wait.remark = fmt::format("{}, and its holder {} is in another process or has exited",
                              remark_on(mutex), mutex.__data.__owner);
    return wait;
  }

  Wait foreign_wait(const ForeignWait& seen) {
    if (seen.type == LockType::mutex) {
      return glibc_mutex_wait(seen.address);
    }
    Wait wait{seen.type == LockType::condition ? WaitKind::signal : WaitKind::foreign, seen.type,
              seen.address};
    if (seen.holder) {
      add_hold(seen.address, seen.type, *seen.holder,
               {seen.type == LockType::futex ? HoldKind::in_kernel : HoldKind::in_glibc});
      wait = behind_holders(WaitKind::enter, seen.address, seen.type);
    }
    wait.mechanism = seen.mechanism;
    wait.remark = seen.remark;
    return wait;
  }

  const Process& process_;
  const Descriptor& runtime_;
  const LiveThreads& live_;
  ForeignWaits& foreign_;
  const Startup startup_;
  LockGraph graph_;
  std::map<ThreadId, pid_t> tids_;
  std::map<pid_t, bool> inherits_tid_;  // Of each live thread that has a record.
  std::map<pid_t, Blocker> blockers_;
  std::map<uintptr_t, int32_t> listed_holds_;  // How many, on each linked read-write lock.
  std::set<uintptr_t> in_glibc_;               // The objects on which threads sleep in its code.
  std::map<uintptr_t, Group> waiting_writers_;
  std::map<uintptr_t, size_t> holder_groups_;
  std::map<uintptr_t, size_t> writer_groups_;
};

}  // namespace

LockGraph read_lock_graph(const Process& process, const Descriptor& runtime,
                          const LiveThreads& live, ForeignWaits& foreign,
                          std::span<const uintptr_t> variables) {
  return GraphReader(process, runtime, live, foreign).read(variables);
}

}  // namespace mw::dump
