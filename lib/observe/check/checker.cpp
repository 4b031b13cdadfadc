#include "lib/observe/check/checker.hpp"

#include "lib/observe/alias.hpp"
#include "lib/observe/check/checked_thread.hpp"
#include "lib/observe/check/identity.hpp"
#include "lib/observe/check/told.hpp"
#include "lib/observe/profile/launches.hpp"

namespace mw::checker {
namespace {

using Visit = CheckedThread::Visit;

constexpr size_t kFramesOfFirstUse = 8;  // Enough to get past the wrappers.

[[gnu::noinline]] void tell_first_use(CheckedThread& self, const Access& access, uint32_t stamp) {
  const LockName lock = name_of(access, stamp);
  self.tell(EventKind::first_used, {.lock = lock,
                                    .place = place_of(lock),
                                    .stack = self.tracer.stack_at(access.site, kFramesOfFirstUse)});
}

[[gnu::noinline]] uint32_t stamp_anew(CheckedThread& self, const Access& access, uint32_t seen) {
  const uint32_t stamp = new_stamp(access);
  if (!shared(*access.spare).compare_exchange_strong(seen, stamp)) {
    return seen;
  }
  tell_first_use(self, access, stamp);
  return stamp;
}

// 0 for a monitor.
[[gnu::always_inline]] inline uint32_t stamp_of(CheckedThread& self, const Access& access) {
  if (access.spare == nullptr) {
    return 0;
  }
  const uint32_t stamp = shared(*access.spare).load(kRelaxed);  // It publishes nothing.
  return is_stamped(access, stamp) ? stamp : stamp_anew(self, access, stamp);
}

[[gnu::always_inline]] inline Key key_of_use(const Access& access, uint32_t stamp) {
  const uint64_t life =
      access.spare != nullptr ? stamp : generation_of(access.lock.object).load(kRelaxed);
  return profile::mixed(address_of(access) + access.shared, std::rotl(life, 32));
}

Key key_of_condition(const void* condition, EventKind kind) {
  return profile::key_of(untagged(condition), generation_of(condition).load(kRelaxed), kind);
}

// Discards a hold that another thread has released, or that is of an earlier lock at this address.
[[gnu::always_inline]] inline Hold* own_hold(CheckedThread& self, const Access& access,
                                             const uint32_t* stamp = nullptr) {
  Hold* hold = self.holds.find(address_of(access));
  if (hold != nullptr && (load_hint(hold->is_lost) || (stamp && hold->lock.stamp != *stamp)))
      [[unlikely]] {
    self.holds.remove(*hold);
    return nullptr;
  }
  return hold;
}

void drop_hold(CheckedThread& self, const Access& access) {
  if (Hold* hold = own_hold(self, access)) {
    self.holds.remove(*hold);
  }
}

// For a call on a lock that is not the caller's to make. `ends_hold` if it succeeds regardless.
[[gnu::noinline]] void tell_misuse(CheckedThread& self, EventKind kind, const Access& access,
                                   bool ends_hold) {
  LockEvent on{.lock = name_of(access, stamp_of(self, access))};
  Serial holder = 0;
  const Hold* hold = own_hold(self, access);
  if (hold == nullptr && self.is_lone_survivor()) {
    return;  // Fork handlers clear up after the threads that are gone.
  }
  on.place = place_of(on.lock);
  on.stack = self.tracer.stack_at(access.site);
  if (hold != nullptr) {
    holder = self.serial();
  } else {
    self.tracer.forget_frames();
    hold = self.find_holder(on.lock.address, ends_hold, holder);
  }
  on.other = holder;
  on.depth = hold == nullptr    ? 0
             : hold->stack != 0 ? hold->stack
                                : self.tracer.stack_of(hold->trail);
  self.tell(kind, on, {.shared = hold != nullptr && hold->shared, .succeeds = ends_hold});
}

// With nothing held, only a writer that holds readers back can be part of a deadlock.
bool can_make_order(const CheckedThread& self, const Access& access) {
  return self.holds.count() > 0 || ((access.traits & kPrefersWriters) != 0 && !access.shared);
}

void note_wanting(CheckedThread& self, const Access& access) {
  self.wanted = access.may_give_up ? nullptr : access.lock.object;
  self.wanting = &access;
}

[[gnu::noinline]] void note_attempt(const Access& access) {
  const Visit self;
  if (!self) {
    return;
  }
  self->resume();
  if ((access.traits & kNeverEntered) != 0) {
    ++generation_of(access.lock.object);
    drop_hold(*self, access);
    tell_first_use(*self, access, 0);
  }
  note_wanting(*self, access);
  if (access.may_give_up || !can_make_order(*self, access)) {
    return;
  }
  const uint32_t stamp = stamp_of(*self, access);
  // A re-entry succeeds, fails, or hangs on the spot. Only a writer that holds readers back can
  // make it depend on luck.
  if (const Hold* hold = own_hold(*self, access, &stamp);
      hold != nullptr &&
      !((access.traits & kPrefersWriters) != 0 && hold->shared && access.shared)) {
    return;
  }
  if (const Key key = self->key_with(key_of_use(access, stamp)); !g_told.has(key)) {
    self->tell_with_holds(EventKind::wanting, {.lock = name_of(access, stamp)},
                          {.shared = access.shared}, access.site);
    g_told.add(key);
  }
}

[[gnu::always_inline]] inline Hold& add_hold(CheckedThread& self, const Access& access,
                                             uint32_t stamp) {
  Hold& hold = self.holds.add(name_of(access, stamp), access.shared, key_of_use(access, stamp));
  hold.entries = access.entries;
  return hold;
}

[[gnu::noinline]] void note_outcome(const Access& access, bool acquired) {
  Visit self;
  if (!self) {
    return;
  }
  self->wanted = nullptr;
  self->resume();
  if (!acquired) {
    return;
  }
  const uint32_t stamp = stamp_of(*self, access);
  if (Hold* hold = own_hold(*self, access, &stamp)) {
    ++hold->entries;
  } else if (self->holds.make_room()) {
    self->tracer.leave(add_hold(*self, access, stamp).trail, access.site);
  } else {
    self.give_up();
  }
}

[[gnu::noinline]] void note_release(const Access& access) {
  const Visit self;
  if (!self) {
    return;
  }
  self->resume();
  Hold* hold = own_hold(*self, access);
  if (hold == nullptr) {
    tell_misuse(*self, EventKind::stray_release, access, (access.traits & kChecksOwner) == 0);
  } else if (--hold->entries == 0) {
    self->holds.remove(*hold);
  }
}

// Nearly every call has nothing to tell. These are short cuts for such calls to the three above.
// They call nothing, and return false, with nothing done, for anything unusual.

[[gnu::always_inline]] inline bool note_usual_attempt(const Access& access) {
  const Visit self(Visit::kSilent);
  if (!self || self->is_stopped() || (access.traits & kNeverEntered) != 0) {
    return false;
  }
  note_wanting(*self, access);
  return !can_make_order(*self, access);
}

[[gnu::always_inline]] inline bool note_usual_acquisition(const Access& access) {
  const Visit self(Visit::kSilent);
  if (!self || self->is_stopped() || (access.traits & kProcessShared) != 0 ||
      !self->holds.has_room() || !self->tracer.knows_stack_at(access.site)) {
    return false;
  }
  const uint32_t stamp = access.spare != nullptr ? shared(*access.spare).load(kRelaxed) : 0;
  if (access.spare != nullptr && !is_stamped(access, stamp)) {
    return false;
  }
  self->wanted = nullptr;
  if (Hold* hold = self->holds.find(address_of(access))) {
    const bool is_reentry = hold->lock.stamp == stamp && !load_hint(hold->is_lost);
    hold->entries += is_reentry;
    return is_reentry;
  }
  Tracer::leave_quickly(add_hold(*self, access, stamp).trail, access.site);
  return true;
}

[[gnu::always_inline]] inline bool note_usual_release(const Access& access) {
  const Visit self(Visit::kSilent);
  Hold* hold = self && !self->is_stopped() ? self->holds.last() : nullptr;
  if (hold == nullptr || hold->lock.address != address_of(access) || load_hint(hold->is_lost)) {
    return false;
  }
  if (--hold->entries == 0) {
    self->holds.remove(*hold);
  }
  return true;
}

class CheckingObserver final : public Observer {
  void before_acquire(const Access& access) override {
    if (!note_usual_attempt(access)) {
      note_attempt(access);
    }
  }

  void on_park(const void* object) override {
    if (const Visit self; self && self->wanted == known_as(object) && !self->is_stopped()) {
      const Access& access = *self->wanting;
      self->tell_stop(EventKind::blocked, {.lock = name_of(access, stamp_of(*self, access))},
                      {.shared = access.shared}, access.site);
    }
  }

  void after_acquire(const Access& access, bool acquired) override {
    if (!acquired || !note_usual_acquisition(access)) [[unlikely]] {
      note_outcome(access, acquired);
    }
  }

  void before_release(const Access& access) override {
    if (!note_usual_release(access)) [[unlikely]] {
      note_release(access);
    }
  }

  void on_refused_release(const Access& access) override {
    if (const Visit self; self) {
      tell_misuse(*self, EventKind::stray_release, access, /*ends_hold=*/false);
    }
  }

  // The hold stays through the wait, and so keeps its trail.
  void before_wait(const ConditionWait& wait) override {
    const Visit self;
    if (!self) {
      return;
    }
    const Access& access = wait.lock;
    self->wanted = nullptr;
    const Hold* hold = own_hold(*self, access);
    self->is_waiting = hold != nullptr;
    if (hold == nullptr) {
      tell_misuse(*self, EventKind::stray_release, access, (access.traits & kChecksOwner) == 0);
      return;
    }
    const bool keeps_lock = hold->entries > 1 && access.lock.type == LockType::mutex;
    const bool holds_more = self->holds.count() > 1 || keeps_lock;
    if (holds_more || !access.may_give_up) {
      const Key claim =
          key_of_condition(wait.condition, EventKind::waiting) + hold->key + keeps_lock;
      self->tell_stop(EventKind::waiting, {.lock = hold->lock, .other = untagged(wait.condition)},
                      {.timed = access.may_give_up,
                       .is_new = holds_more && g_told.add(self->key_with(claim)),
                       .keeps_lock = keeps_lock},
                      access.site);
    }
  }

  void after_wait(const ConditionWait& wait, int result) override {
    bool gains_lock = false;  // A wait on a mutex that it did not hold ends with that mutex held.
    if (const Visit self; self) {
      self->resume(/*woken=*/result == 0);
      gains_lock = !std::exchange(self->is_waiting, false) && result != EPERM &&
                   own_hold(*self, wait.lock) == nullptr;
    }
    if (gains_lock) {
      note_outcome(wait.lock, true);
    }
  }

  void before_signal(const void* condition, const CallSite& site) override {
    if (const Visit self;
        self && g_told.add(self->key_with(key_of_condition(condition, EventKind::signalling)))) {
      self->tell_with_holds(EventKind::signalling, {.other = untagged(condition)}, {}, site);
    }
  }

  // These two count only for an event loop, whose thread goes on while its request waits.
  void before_suspend(const Access& access) override {
    if (const Visit self; self && !self->is_waiting) {
      drop_hold(*self, access);
    }
  }

  void after_resume(const Access& access) override {
    bool is_missing = false;
    if (const Visit self; self) {
      is_missing = own_hold(*self, access) == nullptr;
    }
    if (is_missing) {
      note_outcome(access, true);
    }
  }

  void on_destroy_held(const Access& access, bool succeeds) override {
    if (const Visit self; self) {
      tell_misuse(*self, EventKind::held_at_destroy, access, succeeds);
    }
  }

  void on_destroy(const Access& access) override {
    const Visit self;
    if (!self) {
      return;
    }
    const void* object = access.lock.object;
    if (access.lock.type == LockType::condition) {
      ++generation_of(object);
      self->tell(EventKind::condition_gone, {.other = untagged(object)});
      return;
    }
    drop_hold(*self, access);
    if (access.spare == nullptr) {
      ++generation_of(object);
      self->tell(EventKind::gone, {.lock = name_of(access, 0)});
    } else if (const uint32_t stamp = shared(*access.spare).exchange(0);
               is_stamped(access, stamp)) {
      self->tell(EventKind::gone, {.lock = name_of(access, stamp)});
    }
  }

  // Its memory holds garbage, or a stamp that is about to be wiped.
  void on_init(Subject object) override {
    if (object.type == LockType::condition) {
      on_destroy({.lock = object});
    } else if (const Visit self; self) {
      drop_hold(*self, {.lock = object});
    }
  }
};

constinit CheckingObserver g_checking_observer;

}  // namespace

void observe_for_checker(char* const* environment) {
  const std::string_view value = profile::value_in(environment, profile::kVariable);
  const auto* colon = std::ranges::find(value, ':');
  if (!profile::g_arena.is_open() || colon == value.end() || !open_ring({colon + 1, value.end()})) {
    return;
  }
  g_generations = take_memory_for<uint32_t>(1 << kGenerationBits);
  if (g_generations == nullptr || !g_told.start() || !start_trails() || !start_checked_threads() ||
      !add_observer(g_checking_observer, Hears::every_call)) {
    ++shared(g_ring->unchecked_threads);
  }
}

}  // namespace mw::checker
