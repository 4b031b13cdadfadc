#include "lib/observe/check/checked_thread.hpp"

#include <sys/auxv.h>

#include <climits>

#include "arch/tls.hpp"
#include "futex/spin.hpp"
#include "lib/base/loaded_object.hpp"
#include "lib/observe/check/identity.hpp"
#include "lib/observe/profile/threads.hpp"

namespace mw::checker {

constinit ptrdiff_t g_idle_offset = 0;

namespace {

constexpr uint32_t kMostThreads = 1 << 16;  // At one time.
constexpr Serial kBeingNamed = UINT32_MAX;

struct Roster {
  std::array<bool, kMostThreads> is_taken;
  std::array<CheckedThread*, kMostThreads> threads;
};

constinit Roster* g_roster = nullptr;  // Null unless this process is checked.
constinit uintptr_t g_in_executable = 0;

// A fork generation, above the serial that the process has in it.
constinit uint64_t g_process = 0;
constinit Serial g_forked_from = 0;

// glibc's own, which do not allocate for one of the first 32 keys.
constinit pthread_key_t g_exit_key = 0;
constinit decltype(pthread_setspecific)* g_set_specific = nullptr;
constinit decltype(pthread_self)* g_own_handle = nullptr;

constinit thread_local CheckedThread* t_idle = nullptr;

// It is in the checker, has ended, or cannot be checked, if its pointer is null nevertheless.
constinit thread_local bool t_has_arrived = false;

// Destructors run in the order of their keys, and the program's may unlock. So this takes the last
// of those 32.
bool make_exit_key(void (*destructor)(void*)) {
  const auto create =
      reinterpret_cast<decltype(pthread_key_create)*>(find_in_glibc("pthread_key_create"));
  const auto remove =
      reinterpret_cast<decltype(pthread_key_delete)*>(find_in_glibc("pthread_key_delete"));
  std::array<pthread_key_t, 32> keys{};
  size_t count = 0;
  while (create != nullptr && (count == 0 || keys[count - 1] < keys.size() - 1) &&
         create(&keys[count], destructor) == 0) {
    ++count;
  }
  if (count > 0) {
    g_exit_key = keys[count - 1];
    std::for_each_n(keys.begin(), count - 1, remove);
  }
  return count > 0;
}

Serial process_serial() {
  const uint64_t generation = fork_generation();
  if (const uint64_t known = shared(g_process).load();
      known >> 32 != generation && cas(g_process, known, generation << 32 | new_serial())) {
    shared(g_forked_from).store(static_cast<Serial>(known));
  }
  return static_cast<Serial>(shared(g_process).load());
}

}  // namespace

bool start_checked_threads() {
  g_idle_offset = static_tls_offset(&t_idle);
  if (g_idle_offset == 0) {
    return false;
  }
  g_set_specific = reinterpret_cast<decltype(g_set_specific)>(find_in_glibc("pthread_setspecific"));
  g_own_handle = reinterpret_cast<decltype(g_own_handle)>(find_in_glibc("pthread_self"));
  if (!make_exit_key(CheckedThread::at_thread_exit)) {
    g_set_specific = nullptr;  // Before glibc 2.34, the program has not loaded libpthread.
  }
  g_in_executable = getauxval(AT_ENTRY);
  g_roster = take_memory_for<Roster>();
  return g_roster != nullptr && pthread_atfork(CheckedThread::before_fork, nullptr, nullptr) == 0;
}

CheckedThread* CheckedThread::claim() {
  for (uint32_t index = 0; index < kMostThreads; ++index) {
    if (bool& is_taken = g_roster->is_taken[index];
        !load_hint(is_taken) && !shared(is_taken).exchange(true)) {
      CheckedThread* thread = g_roster->threads[index];
      thread = thread != nullptr ? thread : take_memory_for<CheckedThread>();
      if (thread == nullptr) {
        break;
      }
      thread->index_ = index;
      thread->wanted = nullptr;
      thread->is_lone_survivor_ = false;
      shared(thread->fork_generation_).store(fork_generation());
      shared(g_roster->threads[index]).store(thread);
      return thread;
    }
  }
  return nullptr;
}

void CheckedThread::begin(Serial serial) {
  shared(serial_).store(serial);
  period_ = profile::key_of(serial);
  forked_child_ = 0;
  is_stopped_ = is_waiting = false;
  tracer.start();
  if (g_set_specific != nullptr) {
    g_set_specific(g_exit_key, reinterpret_cast<void*>(1));
  }
  tell_name(EventKind::thread_started);
}

// For a thread's first call, or its first after a fork.
CheckedThread* CheckedThread::arrive(CheckedThread* known) {
  if (known != nullptr) {
    // The parent goes on holding what is process-shared. The command has the rest as the parent's.
    known->holds.remove_if([](Hold& hold) {
      hold.told_at = Hold::kUntold;
      return (hold.lock.traits & kProcessShared) != 0;
    });
    shared(known->fork_generation_).store(fork_generation());
    known->is_lone_survivor_ = true;
    const bool was_announced =
        known->forked_child_ != 0 && known->forked_at_ + 1 == fork_generation();
    known->begin(was_announced ? known->forked_child_ : new_serial());
    return known;
  }
  if (std::exchange(t_has_arrived, true)) {
    return nullptr;
  }
  CheckedThread* self = claim();
  if (self != nullptr) {
    const bool is_first = shared(g_process).load() >> 32 != fork_generation();
    self->is_lone_survivor_ = is_first && shared(g_process).load() != 0;
    self->begin(new_serial());
  } else {
    ++shared(g_ring->unchecked_threads);
  }
  return self;
}

void CheckedThread::Visit::give_up() {
  ++shared(g_ring->unchecked_threads);
  self_ = nullptr;
}

// Other destructors may yet unlock, so this waits for the last round that glibc gives them.
void CheckedThread::at_thread_exit(void* round) {
  if (const auto number = reinterpret_cast<uintptr_t>(round);
      number < PTHREAD_DESTRUCTOR_ITERATIONS) {
    g_set_specific(g_exit_key, reinterpret_cast<void*>(number + 1));
    return;
  }
  CheckedThread* ended = nullptr;
  if (const Visit self; self) {
    self->tracer.forget_frames();
    self->tell(EventKind::thread_ended, {.depth = self->tell_holds()});
    ended = &*self;
  }
  idle() = nullptr;
  // One that leaves locks held stays in the roster, for whoever releases them.
  if (ended != nullptr && ended->holds.count() == 0) {
    shared(g_roster->is_taken[ended->index_]).store(false);
  }
}

Serial CheckedThread::announce_child() {
  const Serial child = new_serial();
  tell(EventKind::creating, {.other = child});
  begin_period();
  return child;
}

void CheckedThread::before_fork() {
  if (const Visit self; self) {
    self->forked_child_ = self->announce_child();
    self->forked_at_ = fork_generation();
  }
}

void CheckedThread::tell(EventKind kind, const LockEvent& on, EventFlags flags) {
  send({.kind = kind, .flags = flags, .thread = serial_, .on = on});
}

void CheckedThread::tell_name(EventKind kind) {
  const uint32_t tid = profile::own_tid();
  const auto name = profile::name_of_thread(tid);
  if (kind == EventKind::thread_started || std::bit_cast<std::array<uint64_t, 2>>(name) !=
                                               std::bit_cast<std::array<uint64_t, 2>>(name_)) {
    name_ = name;
    const Serial process = process_serial();
    send({.kind = kind,
          .flags = {},
          .thread = serial_,
          .name = {process, shared(g_forked_from).load(), profile::own_pid(), tid, g_own_handle(),
                   profile::code_address_of(g_in_executable), name}});
  }
}

// Returns their number.
uint32_t CheckedThread::tell_holds() {
  if (load_hint(has_lost_holds_) && shared(has_lost_holds_).exchange(false)) {
    holds.remove_if([](const Hold& hold) { return load_hint(hold.is_lost); });
  }
  tell_name(EventKind::thread_renamed);
  Hold* first = nullptr;
  uint32_t depth = holds.count();
  for (Hold* hold = holds.last(); hold != nullptr && hold->told_at == Hold::kUntold;
       hold = hold->earlier, --depth) {
    first = hold;
  }
  for (Hold* hold = first; hold != nullptr; hold = hold->later, ++depth) {
    hold->stack = hold->stack != 0 ? hold->stack : tracer.stack_of(hold->trail);
    hold->told_at = depth;
    tell(EventKind::holding, {hold->lock, place_of(hold->lock), 0, hold->stack, depth},
         {.shared = hold->shared});
  }
  return depth;
}

void CheckedThread::tell_with_holds(EventKind kind, LockEvent on, EventFlags flags, CallSite site) {
  on.stack = tracer.stack_at(site);
  on.place = place_of(on.lock);
  on.depth = tell_holds();
  tell(kind, on, flags);
}

void CheckedThread::tell_stop(EventKind kind, const LockEvent& on, EventFlags flags,
                              CallSite site) {
  tell_with_holds(kind, on, flags, site);
  is_stopped_ = true;
}

void CheckedThread::tell_resumed(bool woken) {
  is_stopped_ = false;
  tell(EventKind::resumed, {}, {.woken = woken});
}

const Hold* CheckedThread::find_holder(uint64_t address, bool releases, Serial& holder) const {
  for (CheckedThread*& entry : g_roster->threads) {
    CheckedThread* thread = shared(entry).load();
    if (thread == nullptr) {
      break;
    }
    Hold* hold = thread != this && shared(thread->fork_generation_).load() == fork_generation_
                     ? thread->holds.find(address)
                     : nullptr;
    if (hold != nullptr && !load_hint(hold->is_lost)) {
      if (releases) {
        store_hint(hold->is_lost, true);
        shared(thread->has_lost_holds_).store(true);
      }
      holder = shared(thread->serial_).load();
      return hold;
    }
  }
  return nullptr;
}

CheckedThread* before_create(Routine routine, Serial& serial) {
  if (g_roster == nullptr) {
    return nullptr;
  }
  const CheckedThread::Visit self;
  CheckedThread* child = self ? CheckedThread::claim() : nullptr;
  if (child != nullptr) {
    self->is_lone_survivor_ = false;
    child->routine_ = routine;
    serial = self->announce_child();
    shared(child->serial_).store(serial);
    shared(child->unborn_).store(serial);
  }
  return child;
}

// A thread that has begun tells its own handle, and may have freed the memory that has it.
void after_create(CheckedThread* child, Serial serial, const pthread_t* handle) {
  if (handle == nullptr) {
    shared(g_roster->is_taken[child->index_]).store(false);
  } else if (const CheckedThread::Visit self; self && cas(child->unborn_, serial, kBeingNamed)) {
    const pthread_t name = *handle;
    shared(child->unborn_).store(0);
    self->tell(EventKind::created, {.other = name, .depth = serial});
  }
}

// A signal handler may have given the thread another already. This one then lies idle.
Routine begin_thread(CheckedThread* self) {
  if (!std::exchange(t_has_arrived, true)) {
    self->begin(self->serial_);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    CheckedThread::idle() = self;
  }
  for (Nap nap; !cas(self->unborn_, self->serial_, 0) && shared(self->unborn_).load() != 0;) {
    nap.take();
  }
  return self->routine_;
}

void before_join(pthread_t handle, bool timed, const CallSite& site) {
  if (g_roster == nullptr) {
    return;
  }
  if (const CheckedThread::Visit self; self) {
    self->tell_stop(EventKind::joining, {.other = handle}, {.timed = timed}, site);
  }
}

void after_join(bool joined) {
  if (g_roster == nullptr) {
    return;
  }
  if (const CheckedThread::Visit self; self) {
    if (joined) {
      self->tell(EventKind::joined);
      self->begin_period();
    }
    self->resume();
  }
}

}  // namespace mw::checker
