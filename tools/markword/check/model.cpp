#include "tools/markword/check/model.hpp"

#include <algorithm>

#include "lib/observe/profile/arena.hpp"

namespace mw::checker {
namespace {

// Goes back from the later moment, through the joins of each thread and to its creator.
bool happens_before(Moment early, Moment late) {
  std::vector<Moment> open{late};
  std::unordered_map<const Thread*, Time> searched;
  while (!open.empty()) {
    const auto [thread, until] = open.back();
    open.pop_back();
    const Time since = std::max(searched[thread], early.at);
    if (until <= since) {
      continue;
    }
    searched[thread] = until;
    if (thread == early.thread || (thread->creator == early.thread && thread->created > early.at)) {
      return true;
    }
    for (auto join = std::ranges::lower_bound(thread->joins, since, {}, &Thread::Join::at);
         join != thread->joins.end() && join->at < until; ++join) {
      if (join->thread == early.thread) {
        return true;
      }
      open.push_back({join->thread, join->at});
    }
    if (thread->creator != nullptr) {
      open.push_back({thread->creator, thread->created});
    }
  }
  return false;
}

// A forked child has copies of its parent's locks, and never sees them used for the first time.
Ref inherited_first_use(const Process& process, const LockName& name) {
  for (const Process* older = process.forked_from; older != nullptr; older = older->forked_from) {
    if (const auto known = older->locks.find(name.address);
        known != older->locks.end() && known->second->name.stamp == name.stamp) {
      return known->second->first_use;
    }
  }
  return 0;
}

}  // namespace

bool may_coincide(Moment one, Moment other) {
  if (one.at > other.at) {
    std::swap(one, other);
  }
  return one.thread != other.thread &&
         (one.thread->passed_on < one.at || !happens_before(one, other));
}

void Model::start(Thread& thread, const ThreadName& name) {
  const auto parent = processes_.find(name.forked_from);
  const Process* forked_from = parent != processes_.end() ? &parent->second : nullptr;
  const auto [entry, is_new] = processes_.try_emplace(
      name.process, Process{name.process, name.pid, name.program, forked_from});
  Process& process = entry->second;
  if (is_new) {
    running_.push_back(&process);
  }
  ++process.running_threads;
  process.handles[name.handle] = &thread;
  thread.process = &process;
  thread.tid = name.tid;
  thread.name = name.text;
}

std::pair<Model::Locks&, uint64_t> Model::place_of(const Thread& thread, const LockName& name) {
  if ((name.traits & kProcessShared) != 0) {
    return {shared_locks_, name.stamp};
  }
  return {thread.process->locks, name.address};
}

LockPointer Model::make_lock(const Thread& thread, const LockEvent& on) {
  const Ref inherited = inherited_first_use(*thread.process, on.lock);
  const uint64_t key =
      (on.lock.traits & kProcessShared) != 0
          ? profile::key_of(on.lock.stamp)
          : profile::key_of(thread.process->serial, on.lock.address, on.lock.stamp);
  return std::make_shared<Lock>(Lock{.name = on.lock,
                                     .place = on.place,
                                     .first_use = inherited != 0 ? inherited : on.stack,
                                     .key = key});
}

LockPointer Model::lock_in_use(const Thread& thread, const LockEvent& on, Time now) {
  const auto [locks, index] = place_of(thread, on.lock);
  if (const auto known = locks.find(index); known != locks.end()) {
    if (known->second->name.stamp == on.lock.stamp) {
      return known->second;
    }
    known->second->gone = std::min(known->second->gone, now);
    return known->second = make_lock(thread, on);
  }
  lock_count_ += is_growing_;
  return is_growing_ ? locks[index] = make_lock(thread, on) : make_lock(thread, on);
}

LockPointer Model::lock_held(const Thread& thread, const LockEvent& on, Time now) {
  const auto [locks, index] = place_of(thread, on.lock);
  const auto known = locks.find(index);
  if (known == locks.end()) {
    return lock_in_use(thread, on, now);
  }
  if (known->second->name.stamp == on.lock.stamp) {
    return known->second;
  }
  LockPointer stale = make_lock(thread, on);
  stale->gone = now;
  return stale;
}

// Another thread may have seen the stamp, and told of the lock first.
void Model::note_first_use(const Thread& thread, const LockEvent& on, Time now) {
  if (on.lock.type == static_cast<uint16_t>(LockType::monitor)) {
    forget(thread, on.lock, now);
  }
  lock_in_use(thread, on, now)->first_use = on.stack;
}

void Model::forget(const Thread& thread, const LockName& name, Time now) {
  const auto [locks, index] = place_of(thread, name);
  if (const auto known = locks.find(index); known != locks.end()) {
    known->second->gone = std::min(known->second->gone, now);
    locks.erase(known);
    --lock_count_;
  }
}

std::vector<const Process*> Model::forget_ended_processes(const std::set<uint32_t>& live_pids,
                                                          Time now) {
  std::vector<const Process*> ended;
  std::erase_if(running_, [&](Process* process) {
    process->silent_from = live_pids.contains(process->pid)
                               ? kNever
                               : std::min(process->silent_from, now + Slot::kCount);
    if (now < process->silent_from) {
      return false;
    }
    for (const auto& [address, lock] : process->locks) {
      lock->gone = std::min(lock->gone, now);
    }
    lock_count_ -= process->locks.size();
    process->locks = Locks();
    ended.push_back(process);
    return true;
  });
  return ended;
}

size_t Model::bytes() const {
  constexpr size_t kPerEntry = 80;  // A hash table's node and bucket, and malloc's share.
  return lock_count_ * (sizeof(Lock) + kPerEntry) + threads_.size() * (sizeof(Thread) + kPerEntry) +
         processes_.size() * (sizeof(Process) + kPerEntry);
}

}  // namespace mw::checker
