#include "lib/preload/libc_waits.hpp"

#include <semaphore.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "arch/valgrind.hpp"
#include "futex/deadline.hpp"
#include "lib/preload/export.hpp"
#include "lib/preload/left_to_glibc.hpp"
#include "lib/preload/watched.hpp"

#define MW_LIBC_WAITS(X)  \
  X(call_once)            \
  X(flockfile)            \
  X(ftrylockfile)         \
  X(funlockfile)          \
  X(pthread_barrier_wait) \
  X(pthread_once)         \
  X(pthread_spin_lock)    \
  X(pthread_spin_trylock) \
  X(pthread_spin_unlock)  \
  X(pthread_testcancel)   \
  X(sem_clockwait)        \
  X(sem_post)             \
  X(sem_timedwait)        \
  X(sem_trywait)          \
  X(sem_wait)

namespace mw::glibc {
namespace {

#define MW_DEFINE(name) Target g_##name{#name, {}};
MW_LIBC_WAITS(MW_DEFINE)
#undef MW_DEFINE

// Before glibc 2.34, a program that has not loaded libpthread may still call these functions, if it
// tests a weak reference and finds ours. It has one thread.
template <class... Arguments>
int without_libpthread(Arguments... /*arguments*/) {
  errno = ENOSYS;
  return -1;
}

constexpr int kOnceRunning = 1;  // glibc's bits.
constexpr int kOnceDone = 2;

int without_libpthread(int* control, void (*routine)()) {
  if (*control == 0) {
    routine();
    *control = kOnceDone;
  }
  return 0;
}

// The result of a function that has none is never used.
template <class... Arguments>
[[gnu::always_inline]] inline int call_next(Target& function, Arguments... arguments) {
  void* next = reinterpret_cast<void*>(function.by(next_in_line));
  return next != nullptr ? reinterpret_cast<int (*)(Arguments...)>(next)(arguments...)
                         : without_libpthread(arguments...);
}

template <auto Report, class... Arguments>
[[gnu::noinline]] int pass_on_slowly(Arguments... arguments, Target& function) {
  return reports_waits() ? Report(function, arguments...) : call_next(function, arguments...);
}

// `Report` takes the function and its arguments.
template <auto Report, class... Arguments>
[[gnu::always_inline]] inline int pass_on(Target& function, Arguments... arguments) {
  void* next = shared(function.addresses[next_in_line]).load(kRelaxed);
  if (next != nullptr && !reports_waits()) [[likely]] {
    return reinterpret_cast<int (*)(Arguments...)>(next)(arguments...);
  }
  return pass_on_slowly<Report, Arguments...>(arguments..., function);
}

template <Target& Try, BlockKind Kind>
int try_then_wait(Target& lock, void* object) {
  return call_next(Try, object) == 0
             ? 0
             : report_wait({object, Kind}, [&] { return call_next(lock, object); });
}

template <LockType Type>
int release(Target& unlock, void* object) {
  return report_release({object, Type}, [&] { return call_next(unlock, object); });
}

// A semaphore serves as a lock if the threads that take it post it. These are the latest that this
// thread has taken and not posted.
constinit thread_local std::array<const void*, 4> t_taken{};

int note_if_taken(void* semaphore, int result) {
  if (result == 0) {
    t_taken = {semaphore, t_taken[0], t_taken[1], t_taken[2]};
  }
  return result;
}

int try_semaphore(Target& trywait, void* semaphore) {
  return note_if_taken(semaphore, call_next(trywait, semaphore));
}

template <class... Time>
int take_semaphore(Target& wait, void* semaphore, Time... time) {
  const int saved = errno;
  if (try_semaphore(g_sem_trywait, semaphore) == 0) {
    return 0;
  }
  errno = saved;
  return note_if_taken(semaphore, report_wait({semaphore, BlockKind::semaphore_wait},
                                              [&] { return call_next(wait, semaphore, time...); }));
}

// What glibc does before it tries the semaphore is done here first, or left to glibc.

int wait_for_semaphore(Target& wait, void* semaphore) {
  call_next(g_pthread_testcancel);
  return take_semaphore(wait, semaphore);
}

int wait_for_semaphore_until(Target& wait, void* semaphore, const timespec* time) {
  if (!Deadline{time, CLOCK_REALTIME}.is_valid()) {
    return call_next(wait, semaphore, time);
  }
  call_next(g_pthread_testcancel);
  return take_semaphore(wait, semaphore, time);
}

int wait_for_semaphore_on_clock(Target& wait, void* semaphore, clockid_t id, const timespec* time) {
  return Deadline::supports(id) && Deadline{time, id}.is_valid()
             ? take_semaphore(wait, semaphore, id, time)
             : call_next(wait, semaphore, id, time);
}

int post_semaphore(Target& post, void* semaphore) {
  auto* const taken = std::ranges::find(t_taken, semaphore);
  const bool was_taken = taken != t_taken.end();
  if (was_taken) {
    *taken = nullptr;
  }
  if (!semaphore_has_sleepers(semaphore)) [[likely]] {
    return call_next(post, semaphore);
  }
  return was_taken ? release<LockType::semaphore_lock>(post, semaphore)
                   : release<LockType::semaphore>(post, semaphore);
}

// Each thread is blamed, as it arrives, for the waiting since the previous one did.
int arrive_at_barrier(Target& wait, void* barrier) {
  report_release({barrier, LockType::barrier}, [] { return 0; });
  int result = 0;
  report_wait({barrier, BlockKind::barrier_wait}, [&] {
    result = call_next(wait, barrier);
    return 0;
  });
  return result;
}

// glibc is handed a routine of ours, which calls the program's. For a thread that waits may have to
// run it after all, if it is cancelled or throws in another.
struct OnceCall {
  Blocking blocking;
  bool waits;
  void (*routine)();

  void stop_waiting() {
    if (std::exchange(waits, false)) {
      events::end_wait_in_glibc(blocking);
    }
  }
};

// Read only as glibc calls the routine, so it does no harm if an exception leaves it stale.
constinit thread_local OnceCall* t_once = nullptr;

void run_once_routine() {
  OnceCall& call = *t_once;
  call.stop_waiting();
  call.routine();
  report_release({call.blocking.on.object, LockType::once}, [] { return 0; });
}

int run_once(Target& once, int* control, void (*routine)()) {
  const int state = shared(*control).load(kRelaxed);  // A hint: glibc looks again.
  if ((state & kOnceDone) != 0) {
    return call_next(once, control, routine);
  }
  OnceCall call{{.on = {control, BlockKind::once_wait}, .outer_wait = {}},
                (state & kOnceRunning) != 0,
                routine};
  if (call.waits) {
    events::begin_wait_in_glibc(call.blocking);
  }
  OnceCall* const outer = std::exchange(t_once, &call);  // A signal handler may come in between.
  const int error = call_next(once, control, &run_once_routine);
  t_once = outer;
  call.stop_waiting();
  return error;
}

// kOnceDone, when glibc has been seen to leave that in a control and nothing else wraps the call.
template <Target& Once>
constinit int g_known_done = 0;

template <Target& Once>
[[gnu::noinline]] int pass_once_on(int* control, void (*routine)()) {
  const int error = pass_on<run_once>(Once, control, routine);
  if (Once.by(next_in_line) == Once.by(straight_to_glibc) && !valgrind::detects_races() &&
      load_hint(*control) == kOnceDone) {
    store_hint(g_known_done<Once>, kOnceDone);
  }
  return error;
}

// Programs ask so often that even a jump would show. The load acquires the routine's stores.
template <Target& Once>
[[gnu::always_inline]] inline int do_once(int* control, void (*routine)()) {
  const bool done = (shared(*control).load(kAcquire) & load_hint(g_known_done<Once>)) != 0;
  return done ? 0 : pass_once_on<Once>(control, routine);
}

}  // namespace

void find_libc_waits() {
#define MW_ADDRESS(name) &g_##name,
  for (Target* target : {MW_LIBC_WAITS(MW_ADDRESS)}) {
    target->resolve();
  }
#undef MW_ADDRESS
}

MW_INTERPOSE(sem_wait)(void* semaphore) {
  return pass_on<wait_for_semaphore>(g_sem_wait, semaphore);
}

MW_INTERPOSE(sem_timedwait)(void* semaphore, const timespec* time) {
  return pass_on<wait_for_semaphore_until>(g_sem_timedwait, semaphore, time);
}

MW_INTERPOSE(sem_clockwait)(void* semaphore, clockid_t clock, const timespec* time) {
  return pass_on<wait_for_semaphore_on_clock>(g_sem_clockwait, semaphore, clock, time);
}

MW_INTERPOSE(sem_trywait)(void* semaphore) {
  return pass_on<try_semaphore>(g_sem_trywait, semaphore);
}

MW_INTERPOSE(sem_post)(void* semaphore) { return pass_on<post_semaphore>(g_sem_post, semaphore); }

MW_INTERPOSE(pthread_barrier_wait)(void* barrier) {
  return pass_on<arrive_at_barrier>(g_pthread_barrier_wait, barrier);
}

MW_INTERPOSE(pthread_spin_lock)(void* lock) {
  return pass_on<try_then_wait<g_pthread_spin_trylock, BlockKind::spin_lock>>(g_pthread_spin_lock,
                                                                              lock);
}

MW_INTERPOSE(pthread_spin_unlock)(void* lock) {
  return pass_on<release<LockType::spin>>(g_pthread_spin_unlock, lock);
}

MW_INTERPOSE(flockfile)(void* file) {
  return pass_on<try_then_wait<g_ftrylockfile, BlockKind::stream_lock>>(g_flockfile, file);
}

MW_INTERPOSE(funlockfile)(void* file) {
  return pass_on<release<LockType::stream>>(g_funlockfile, file);
}

MW_INTERPOSE(pthread_once)(int* control, void (*routine)()) {
  return do_once<g_pthread_once>(control, routine);
}

MW_INTERPOSE(call_once)(int* control, void (*routine)()) {
  return do_once<g_call_once>(control, routine);
}

}  // namespace mw::glibc
