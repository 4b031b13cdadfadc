#include "tools/markword/window/early_waits.hpp"

#include <linux/futex.h>

#include "tools/markword/profile/watch.hpp"

namespace mw::window {
namespace {

using namespace profile;
using profile::CodeAddress;

// Before its stack is known.
LockType type_of_futex(const dump::Sleeper& call) {
  const int command = static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK;
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
    return command == FUTEX_LOCK_PI ? LockType::mutex : LockType::futex;
  }
  return is_contended_state(call.arguments[2]) ? LockType::futex_lock : LockType::futex;
}

// Adds entries for the addresses of a live process.
class Places {
 public:
  Places(Draft& draft, const Profile& profile, const Symbolizer& symbols)
      : draft_(draft), symbols_(symbols), process_(profile.processes.begin()->first) {
    for (const auto& [ref, module] : profile.modules) {
      modules_[module.build_id.empty() ? module.path : module.build_id] = ref;
    }
    for (const auto& [ref, lock] : profile.locks) {
      locks_[{lock.address, lock.type}] = ref;
    }
  }

  // Without the runtime's own frames. 0 if there are no others.
  Ref stack(std::span<const uint64_t> pcs) {
    std::string frames;
    for (const uint64_t pc : pcs) {
      const auto place = symbols_.place_of(pc);
      if (frames.empty() && place && place->path.find("/libmarkword") != std::string::npos) {
        continue;
      }
      frames += bytes_of(code_address(place));
    }
    const auto count = std::min<uint32_t>(frames.size() / sizeof(CodeAddress), kMaxFrames);
    Ref& ref = stacks_[frames];
    return ref != 0 || count == 0 ? ref
                                  : ref = draft_.add(StackEntry{{}, count, 0},
                                                     frames.substr(0, count * sizeof(CodeAddress)));
  }

  Ref lock(const void* object, LockType type, Ref user) {
    const auto address = reinterpret_cast<uintptr_t>(object);
    Ref& ref = locks_[{address, type}];
    if (ref == 0) {
      const CodeAddress place = code_address(symbols_.place_of(address));
      ref = draft_.add(LockEntry{{}, process_, type, address, place, user, 0, 0, {}},
                       bytes_of(Untallied{}));
    }
    return ref;
  }

 private:
  CodeAddress code_address(const std::optional<Symbolizer::Place>& place) {
    ModuleEntry module{};
    if (!place || place->offset > UINT32_MAX || place->build_id.size() > module.build_id.size()) {
      return {};
    }
    Ref& ref = modules_[place->build_id.empty() ? place->path : place->build_id];
    if (ref == 0) {
      module.build_id_size = place->build_id.copy(module.build_id.data(), module.build_id.size());
      module.loaded_unix_ns = draft_.header().start_unix_ns;
      ref = draft_.add(module, place->path);
    }
    return {ref, static_cast<uint32_t>(place->offset)};
  }

  Draft& draft_;
  const Symbolizer& symbols_;
  Ref process_;
  std::map<std::string, Ref> modules_;  // By build id, or else by path.
  std::map<std::string, Ref> stacks_;
  std::map<std::pair<uint64_t, LockType>, Ref> locks_;
};

}  // namespace

EarlyWaits::EarlyWaits(const dump::Process& process, const Descriptor& runtime)
    : process_(process), runtime_(runtime), unwinder_(process, {}) {}

// A join is left out, as it is from every profile.
void EarlyWaits::find() {
  std::map<pid_t, const Blocker*> blockers;
  dump::for_each_remote_item(process_, runtime_.threads,
                             [&](Handle, const ThreadRecord& copy, const ThreadRecord* remote) {
                               if (copy.life != 0 && copy.blocker.object != nullptr) {
                                 blockers[copy.safepoint.tid()] = &remote->blocker;
                               }
                             });
  const std::vector<pid_t> threads = process_.threads();
  for (const pid_t tid : threads) {
    const std::optional<dump::Sleeper> call = dump::sleeper(tid);
    const pid_t inner = dump::inner_tid(tid);
    const Blocker* remote = blockers[inner];
    const Blocker on = remote != nullptr ? process_.read(remote).value_or(Blocker{}) : Blocker{};
    const Nanos now = clock_time(CLOCK_MONOTONIC);
    if (on.object != nullptr && on.kind <= BlockKind::monitor_wait) {
      waiters_.push_back({tid, inner, now, on.object, type_of(on.kind), on.is_idle(), remote});
    } else if (call && dump::is_futex_wait(*call, process_) &&
               ((call->arguments[1] & FUTEX_PRIVATE_FLAG) != 0 ||
                std::ranges::none_of(threads,
                                     [&](pid_t other) { return is_join(*call, other); }))) {
      waiters_.push_back({tid, inner, now, reinterpret_cast<const void*>(call->arguments[0]),
                          type_of_futex(*call), false, nullptr, call});
    }
  }
}

void EarlyWaits::unwind(const std::function<void()>& meanwhile) {
  dump::ForeignWaits foreign(process_, unwinder_.symbols());
  constexpr int kTries = 3;  // A waiter that sits out wakes now and then.
  for (Waiter& waiter : waiters_) {
    for (int tries = 0; tries < kTries && waiter.pcs.empty(); ++tries) {
      waiter.pcs = unwinder_.of_sleeper(waiter.tid).pcs;
    }
    if (waiter.blocker != nullptr && !is_blocked(waiter)) {
      waiter.pcs.clear();
    }
    if (waiter.call && waiter.call == dump::sleeper(waiter.tid)) {
      waiter.recognise(
          foreign.of_sleeper({waiter.tid, {}, false, waiter.call, {waiter.pcs}, {}}, {}));
    }
    meanwhile();
  }
}

void EarlyWaits::Waiter::recognise(const dump::ForeignWait& wait) {
  if (wait.mechanism == "OpenMP") {
    type = LockType::critical;
  } else if (wait.type != LockType::futex) {
    type = wait.type;
    object = reinterpret_cast<const void*>(wait.address);
    is_idle = type == LockType::condition;
  }
}

bool EarlyWaits::is_blocked(const Waiter& waiter) const {
  return process_.read(waiter.blocker).value_or(Blocker{}).object == waiter.object;
}

// A wait that is not ours is over once its thread has run.
bool EarlyWaits::look(const std::vector<ScheduleEntry>& readings) {
  std::map<pid_t, Nanos> running_ns;
  for (const ScheduleEntry& reading : readings) {
    running_ns[static_cast<pid_t>(reading.tid)] = reading.running_ns;
  }
  bool any = false;
  for (Waiter& waiter : waiters_) {
    const Nanos ran = running_ns[waiter.tid];
    waiter.running_ns = waiter.running_ns != 0 ? waiter.running_ns : ran;
    if (waiter.ended_ns == 0 &&
        (ran == 0 ||
         (waiter.blocker != nullptr ? !is_blocked(waiter) : ran != waiter.running_ns))) {
      waiter.ended_ns = clock_time(CLOCK_MONOTONIC);
      any = true;
    }
  }
  return any;
}

decltype(WindowControl::early) EarlyWaits::waiters() const {
  std::map<const void*, uint64_t> counts;
  for (const Waiter& waiter : waiters_) {
    if (!waiter.is_idle && waiter.ended_ns == 0 && waiter.type != LockType::futex) {
      ++counts[waiter.object];
    }
  }
  decltype(WindowControl::early) early{};
  auto count = counts.begin();
  for (size_t i = 0; i < early.size() && count != counts.end(); ++i, ++count) {
    early[i] = {count->first, count->second};
  }
  return early;
}

// A wait ended at the latest when its thread first came to the recorder. If that was before we
// looked, the process has recorded the wait that we saw.
void EarlyWaits::add_to(Draft& draft, const Profile& profile,
                        const std::map<uint32_t, Ref>& threads) const {
  Places places(draft, profile, unwinder_.symbols());
  for (const Waiter& waiter : waiters_) {
    const auto thread = threads.find(waiter.inner_tid);
    const Nanos first_ns =
        thread != threads.end() ? draft.at<ThreadEntry>(thread->second).first_ns : 1;
    if (first_ns != 0 && first_ns < waiter.found_ns) {
      continue;
    }
    const Ref stack = places.stack(waiter.pcs);
    const Wait wait{places.lock(waiter.object, waiter.type, stack), stack, profile.header.start_ns};
    const Nanos end_ns = std::min(first_ns - 1, waiter.ended_ns - 1) + 1;  // 0 is never.
    if (end_ns != 0) {
      add_wait(draft, thread->second, wait, waiter.is_idle, end_ns);
      draft.at<ThreadEntry>(thread->second).asleep_ns += end_ns - wait.start_ns;
    } else {
      draft.at<ThreadEntry>(thread->second).parked = wait;
      draft.at<ThreadEntry>(thread->second).is_idle = waiter.is_idle;
    }
  }
}

void add_wait(Draft& draft, Ref thread, const Wait& wait, bool is_idle, Nanos end_ns) {
  const Nanos duration = end_ns - std::min(end_ns, wait.start_ns);
  const Ref tally = draft.add(TallyEntry{{},
                                         thread,
                                         wait.lock,
                                         wait.stack,
                                         is_idle ? Role::idle : Role::waiter,
                                         magnitude_of(duration),
                                         0,
                                         {1, duration, duration}});
  draft.add(SpanEntry{{}, tally, 0, wait.start_ns, duration});
}

}  // namespace mw::window
