// What the checker keeps for a thread, and how the thread tells the command about itself.
#pragma once

#include "futex/fork.hpp"
#include "lib/base/private_export.hpp"
#include "lib/observe/check/holds.hpp"
#include "lib/observe/observer.hpp"

namespace mw::checker {

// For start-up. False if there is no memory, or the runtime was not loaded with the program.
bool start_checked_threads();

[[gnu::visibility("hidden")]] extern ptrdiff_t g_idle_offset;

// What a new thread is to run.
struct Routine {
  void* function;
  void* argument;
};

// Zero bytes are one that no thread has had. Its memory is never unmapped, and serves again.
class CheckedThread {
 public:
  // The calling thread's, until this goes. It is null if the thread cannot be checked, or if a
  // signal handler has interrupted the checker: a handler leaves its locks as it found them.
  class Visit {
   public:
    Visit() : Visit(kSilent) {
      if (self_ == nullptr || self_->fork_generation_ != fork_generation()) [[unlikely]] {
        self_ = arrive(self_);
      }
    }

    // For one that tells nothing, and so need not notice a fork. It is null for a new thread too.
    enum Silence : bool { kSilent };
    [[gnu::always_inline]] explicit Visit(Silence /*tag*/) : self_(idle()) {
      if (self_ != nullptr) {
        idle() = nullptr;
      }
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    ~Visit() {
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (self_ != nullptr) {
        idle() = self_;
      }
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    explicit operator bool() const { return self_ != nullptr; }
    CheckedThread* operator->() const { return self_; }
    CheckedThread& operator*() const { return *self_; }

    // Leaves the thread unchecked from now on.
    void give_up();

   private:
    CheckedThread* self_;
  };

  // Stands for a claim about this thread with its present holds, between two of its creates or
  // joins.
  [[nodiscard]] Key key_with(Key claim) const {
    return profile::mixed(profile::mixed(period_, holds.key()), claim);
  }

  void tell(EventKind kind, const LockEvent& on = {}, EventFlags flags = {});

  // Adds the stack and the lock's place. The holds go first, as far as the command lacks them.
  void tell_with_holds(EventKind kind, LockEvent on, EventFlags flags, CallSite site);

  // For `blocked`, `waiting` and `joining`, which last until resume().
  void tell_stop(EventKind kind, const LockEvent& on, EventFlags flags, CallSite site);
  void resume(bool woken = false) {
    if (is_stopped_) [[unlikely]] {
      tell_resumed(woken);
    }
  }
  [[nodiscard]] bool is_stopped() const { return is_stopped_; }
  [[nodiscard]] Serial serial() const { return serial_; }

  // Another thread's hold, with that thread in `holder`. Null if none is known.
  const Hold* find_holder(uint64_t address, bool releases, Serial& holder) const;

  // In a forked child that has made no thread, any other holder was left behind in the parent.
  [[nodiscard]] bool is_lone_survivor() const { return is_lone_survivor_; }

  Holds holds;

  // The call that it may have to sleep in, with no deadline. Valid only while `wanted` is not null.
  const void* wanted;
  const Access* wanting;

  bool is_waiting;  // Its hold of a monitor is to outlast a suspension.
  Tracer tracer;

 private:
  friend bool start_checked_threads();
  friend CheckedThread* before_create(Routine routine, Serial& serial);
  friend void after_create(CheckedThread* child, Serial serial, const pthread_t* handle);
  friend Routine begin_thread(CheckedThread* self);
  friend void after_join(bool joined);

  static CheckedThread* claim();
  static CheckedThread* arrive(CheckedThread* known);
  static void at_thread_exit(void* round);
  static void before_fork();

  void begin(Serial serial);
  void begin_period() { period_ = profile::mixed(period_, 1); }
  Serial announce_child();
  void tell_name(EventKind kind);
  uint32_t tell_holds();
  void tell_resumed(bool woken);

  // Null while the thread is in the checker. To name a thread-local variable would cost a call.
  static CheckedThread*& idle() {
    return *reinterpret_cast<CheckedThread**>(static_cast<char*>(__builtin_thread_pointer()) +
                                              g_idle_offset);
  }

  uint32_t fork_generation_;
  bool is_stopped_;
  bool is_lone_survivor_;
  bool has_lost_holds_;  // Set by other threads.
  Key period_;
  Serial serial_;
  Serial unborn_;        // Its serial until it begins, or until its creator has read its handle.
  Serial forked_child_;  // The serial that it has in the child of its latest fork.
  uint32_t forked_at_;   // The generation of that fork's parent.
  uint32_t index_;
  Routine routine_;
  decltype(ThreadName::text) name_;
};

// For libmarkword-follow.so. Null if the new thread is to be started as it is.
CheckedThread* before_create(Routine routine, Serial& serial) MW_PRIVATE_EXPORT("before_create");

// `handle` is null if the call failed.
void after_create(CheckedThread* child, Serial serial, const pthread_t* handle)
    MW_PRIVATE_EXPORT("after_create");

Routine begin_thread(CheckedThread* self) MW_PRIVATE_EXPORT("begin_thread");

void before_join(pthread_t handle, bool timed, const CallSite& site)
    MW_PRIVATE_EXPORT("before_join");
void after_join(bool joined) MW_PRIVATE_EXPORT("after_join");

}  // namespace mw::checker
