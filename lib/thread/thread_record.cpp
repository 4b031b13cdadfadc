// Threads get no hook at exit: a pthread key may allocate, and cannot outlast every destructor.
// Instead a new thread looks at a few old records for one whose thread has gone.
#include "lib/thread/thread_record.hpp"

#include "futex/fork.hpp"
#include "futex/spin.hpp"
#include "lib/base/options.hpp"

[[gnu::tls_model("initial-exec")]] __thread mw_internal_thread* mw_internal_thread_v1 = nullptr;

namespace mw {

constinit ThreadTable g_threads;
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadRecord* t_self = nullptr;

namespace {

// A look costs about 0.5 us. With this many, at most one record in eight lies idle.
constexpr uint32_t kLooks = 8;

ThreadId g_records_used = 0;
uint32_t g_cursor = 0;
bool g_may_inline = true;
uint32_t g_adopted_in_generation = 0;

ThreadId g_by_tid[1024];

ThreadId& last_with(pid_t tid) {
  return g_by_tid[static_cast<uint32_t>(tid) % std::size(g_by_tid)];
}

// A monitor that a thread left held stays held, so nobody may inherit that thread's id. The loads
// also acquire the thread's last exits, for whoever inherits its idle biases.
bool holds_nothing(const ThreadRecord& record) {
  return std::all_of(std::begin(record.records), std::end(record.records),
                     [](const LockRecord& slot) { return shared(slot.object).load() == 0; }) &&
         shared(record.unrecorded_holds).load() +
                 shared(record.unrecorded_holds_by_others).load() ==
             0;
}

uint64_t next_life(uint64_t life) {
  return ((life >> ThreadRecord::kSerialShift) + 1) << ThreadRecord::kSerialShift |
         ThreadRecord::kChangingHands;
}

ThreadRecord* reuse_record() {
  const ThreadId used = shared(g_records_used).load();
  for (uint32_t looks = std::min(kLooks, used); looks > 0; --looks) {
    ThreadRecord& record = g_threads[shared(g_cursor).fetch_add(1) % used + 1];
    const uint64_t life = shared(record.life).load();
    if (life != 0 && (life & ThreadRecord::kChangingHands) == 0 && record.has_gone() &&
        holds_nothing(record) && cas(record.life, life, next_life(life))) {
      return &record;
    }
  }
  return nullptr;
}

ThreadRecord* take_unused_record() {
  for (;;) {
    const ThreadId id = shared(g_records_used).load() + 1;
    ThreadRecord* record = g_threads.find(id);
    if (record == nullptr) {
      return nullptr;
    }
    if (cas(g_records_used, id - 1, id)) {
      record->id = id;
      shared(record->token).store(Token(id, 0).bits());
      shared(record->life).store(next_life(0));
      return record;
    }
  }
}

ThreadRecord* new_record() {
  ThreadRecord* record = nullptr;
  const auto needs_chunk = [&] { return (record = take_unused_record()) == nullptr; };
  while (needs_chunk() && g_threads.grow(current_node(), needs_chunk) != 0) {
  }
  return record;
}

// Repeats in case the option changes, and is announced, between the load and the store.
void copy_bias_after(ThreadRecord& record) {
  for (uint32_t wanted = 0;
       wanted = option(Option::bias_after), shared(record.bias_after).load() != wanted;) {
    shared(record.bias_after).store(wanted);
  }
}

void claim_for_this_process(ThreadRecord& record) {
  record.safepoint.attach();
  record.origin = {pthread_self(), &t_self, g_used_tids.add(record.safepoint.tid())};
  store_hint(last_with(record.safepoint.tid()), record.id);
  shared(record.fork_generation).store(fork_generation());
}

}  // namespace

bool ThreadRecord::has_vanished() const {
  return shared(fork_generation).load() < shared(g_adopted_in_generation).load();
}

// After _Fork no handler has said which of the older records belongs to the surviving thread.
bool ThreadRecord::has_gone() const {
  return has_vanished() ||
         (shared(fork_generation).load() == mw::fork_generation() && safepoint.has_exited());
}

ThreadRecord& attach_thread() {
  ThreadRecord* record = nullptr;
  for (Nap nap; (record = reuse_record()) == nullptr && (record = new_record()) == nullptr;) {
    nap.take();
  }
  claim_for_this_process(*record);
  copy_bias_after(*record);
  shared(record->parked).store(false);
  shared(record->node).store(current_node());
  shared(record->patience).store(0);
  shared(record->window).store(0);
  record->until_sample = 0;
  record->last_inflated = nullptr;
  record->failed_wait_spins = 0;
  record->blocker = {};
  shared(record->life).fetch_and(~ThreadRecord::kChangingHands);
  t_self = record;
  if (may_inline()) {
    mw_internal_thread_v1 = record;
  }
  return *record;
}

ThreadRecord* thread_with_tid(pid_t tid) {
  ThreadRecord* record = g_threads.find(load_hint(last_with(tid)));
  return record != nullptr && record->safepoint.tid() == tid ? record : nullptr;
}

void forbid_inlined_paths() { shared(g_may_inline).store(false); }

bool may_inline() { return shared(g_may_inline).load(); }

void announce_bias_after() {
  for_each_thread([](ThreadRecord& record) {
    if (shared(record.life).load() != 0) {
      copy_bias_after(record);
    }
  });
}

void adopt_forking_thread() {
  if (t_self != nullptr) {
    claim_for_this_process(*t_self);
  }
  shared(g_adopted_in_generation).store(fork_generation());
}

}  // namespace mw
