// Threads get no hook at exit: a pthread key may allocate, and cannot outlast every destructor.
// Instead a new thread looks at a few old records for one whose thread has gone.
#include "lib/thread/thread_record.hpp"

#include <bit>

#include "futex/fork.hpp"
#include "futex/spin.hpp"
#include "lib/base/options.hpp"
#include "lib/base/sieve.hpp"

__thread mw_internal_thread* mw_internal_thread_v1 = nullptr;
intptr_t mw_internal_thread_offset_v1 = 0;

namespace mw {

constinit ThreadTable g_threads;
constinit thread_local ThreadRecord* t_self = nullptr;
constinit thread_local ThreadRecord* t_self_or_stand_in = nullptr;

namespace {

// A look costs about 0.5 us. With this many before the table grows, at most one record in three
// lies idle.
constexpr uint32_t kLooks = 8;

// Up to this many records, one that a thread left with read holds in it is kept as it is, so that
// a dump can say who left them.
constexpr ThreadId kRecordsKeptForDumps = 100;

constinit ThreadRecord g_stand_in = [] {
  ThreadRecord record{};
  record.token = Token(0, kFinalEpoch).bits();
  record.until_sample = ThreadRecord::kNeverSamples;
  record.until_metered = 1;
  record.detour = ThreadRecord::kNoDetour;
  record.bias_after = 1 << 20;
  return record;
}();

ThreadId g_records_used = 0;
uint32_t g_cursor = 0;
bool g_may_inline = true;
bool g_tokens_are_final = false;
uint32_t g_adopted_in_generation = 0;

ThreadId g_by_tid[1024];

ThreadId& last_with(pid_t tid) {
  return g_by_tid[static_cast<uint32_t>(tid) % std::size(g_by_tid)];
}

// A read hold is anybody's to release, so a thread can inherit it, unless it is halfway released.
bool is_plain_read(const LockRecord& slot) {
  const Note note = read_note(slot);
  return (note.lock & kReading) != 0 && !note.leaving;
}

// A monitor that a thread left held stays held, so nobody may inherit that thread's id. The loads
// also acquire the thread's last exits, for whoever inherits its idle biases.
bool may_be_inherited(const ThreadRecord& record) {
  const bool takes_reads = shared(g_records_used).load() > kRecordsKeptForDumps;
  const auto may_stay = [=](const LockRecord& slot) {
    return read_note(slot).lock == 0 || (takes_reads && is_plain_read(slot));
  };
  return record.has_gone() && std::ranges::all_of(record.records, may_stay) &&
         shared(record.unrecorded_holds).load() +
                 shared(record.unrecorded_holds_by_others).load() ==
             0;
}

// A thread's own variables lie with its stack, and last until after it has exited.
bool has_variables_of_its_thread(const ThreadRecord& record) {
  const auto* halves = reinterpret_cast<const uint32_t*>(shared(record.origin.self).load());
  return futex::still_holds(halves + (std::endian::native == std::endian::big ? 1 : 0),
                            static_cast<uint32_t>(reinterpret_cast<uintptr_t>(&record)));
}

void make_final(ThreadRecord& record) {
  shared(record.token).fetch_or(Token(0, kFinalEpoch).bits());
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
    if (life != 0 && (life & ThreadRecord::kChangingHands) == 0 && may_be_inherited(record) &&
        cas(record.life, life, next_life(life))) {
      record.origin.inherits_reads = std::ranges::any_of(record.records, is_plain_read);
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
      record->sieve_bits = Sieve::bits_of(id);
      shared(record->token).store(Token(id, 0).bits());
      shared(record->life).store(next_life(0));
      return record;
    }
  }
}

ThreadRecord* find_record(Need need) {
  ThreadRecord* record = nullptr;
  const auto needs_chunk = [&] { return (record = take_unused_record()) == nullptr; };
  if (needs_chunk()) {
    record = reuse_record();
  }
  while (record == nullptr && g_threads.grow(current_node(), need, needs_chunk) != 0) {
    record = take_unused_record();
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
  const uint32_t generation = fork_generation();
  record.safepoint.attach();
  record.origin.pthread = pthread_self();
  record.origin.inherits_tid = g_used_tids.add(record.safepoint.tid());
  shared(record.origin.self).store(&t_self);
  store_hint(last_with(record.safepoint.tid()), record.id);
  shared(record.fork_generation).store(generation);
}

// A signal handler may have attached the thread meanwhile. This record then lies idle.
ThreadRecord& attach(ThreadRecord& record) {
  claim_for_this_process(record);
  copy_bias_after(record);
  if (shared(g_tokens_are_final).load()) {  // Or else make_tokens_final() will see the record.
    make_final(record);
  }
  shared(record.parked).store(false);
  shared(record.node).store(current_node());
  shared(record.patience).store(0);
  shared(record.window).store(0);
  record.until_sample = 0;
  record.until_metered = 0;  // So its first acquisition finds out whether a profile is recorded.
  record.detour = ThreadRecord::kDetour;
  record.last_inflated = nullptr;
  record.failed_wait_spins = 0;
  record.blocker = {};
  record.rw_holds.listed = record.rw_holds.unlisted = 0;
  if (cas(t_self, nullptr, &record)) {
    record.safepoint.answer_signals();
    mw_internal_thread_v1 = may_inline() ? &record : nullptr;
    while (shared(record.fork_generation).load() != fork_generation()) {
      claim_for_this_process(record);  // A signal handler has forked.
    }
  }
  shared(record.life).fetch_and(~ThreadRecord::kChangingHands);
  return *t_self;
}

}  // namespace

bool ThreadRecord::has_vanished() const {
  return shared(fork_generation).load() < shared(g_adopted_in_generation).load();
}

// After _Fork no handler has said which of the older records belongs to the surviving thread, whose
// old clock is gone.
bool ThreadRecord::has_gone() const {
  if (has_vanished()) {
    return true;
  }
  if (shared(fork_generation).load() == mw::fork_generation()) {
    if (const std::optional<bool> exited = safepoint.has_exited()) {
      return *exited;
    }
  }
  return (shared(life).load() & kChangingHands) == 0 && !has_variables_of_its_thread(*this);
}

ThreadRecord& attach_thread() {
  ThreadRecord* record = nullptr;
  for (Nap nap; (record = find_record(Need::essential)) == nullptr;) {
    nap.take();
  }
  return attach(*record);
}

ThreadRecord& attach_or_stand_in() {
  ThreadRecord* record = t_self;
  if (record == nullptr) {
    record = find_record(Need::optional);
    record = record != nullptr ? &attach(*record) : &g_stand_in;
  }
  cas(t_self_or_stand_in, nullptr, record);  // A signal handler may have been quicker.
  return *t_self_or_stand_in;
}

ThreadRecord* record_for_inlined_paths() {
  ThreadRecord& record = current_or_stand_in();
  return may_inline() ? &record : nullptr;
}

ThreadRecord& record_for_observed_paths() { return current_or_stand_in(); }

void make_tokens_final() {
  shared(g_tokens_are_final).store(true);
  for_each_thread([](ThreadRecord& record) {
    if (shared(record.life).load() != 0) {
      make_final(record);
    }
  });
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
