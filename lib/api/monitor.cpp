// The exported C calls: they check arguments, tell observers, and call the core.
#include <markword/markword.h>

#include <cerrno>

#include "lib/api/first_copy.hpp"
#include "lib/api/lock_of.hpp"
#include "lib/api/settings.hpp"
#include "lib/api/waits.hpp"
#include "lib/base/process.hpp"
#include "lib/base/text_line.hpp"
#include "lib/monitor/entry.hpp"
#include "lib/monitor/identity.hpp"
#include "lib/monitor/idle.hpp"
#include "lib/monitor/observed.hpp"
#include "lib/monitor/wait_set.hpp"
#include "lib/observe/counters.hpp"
#include "lib/queue/interrupt.hpp"

#define MW_TEXT(value) #value
#define MW_VERSION_TEXT(major, minor, patch) MW_TEXT(major) "." MW_TEXT(minor) "." MW_TEXT(patch)

namespace mw {
namespace {

static_assert(sizeof(mw_monitor_t) == 8);
static_assert(static_cast<int>(MarkWord::Tag::biased) == MW_BIASED &&
              static_cast<int>(MarkWord::Tag::thin) == MW_THIN &&
              static_cast<int>(MarkWord::Tag::inflated) == MW_INFLATED &&
              static_cast<int>(MarkWord::Tag::marked) == MW_MARKED);

template <class Slow>
int enter(mw_monitor_t* monitor, bool may_give_up, Slow slow) {
  return observe_entry(lock_of(monitor), may_give_up, [&] {
    const auto entry = mw_internal_fast_enter(attached_thread(), &monitor->mw_internal_word, true);
    return entry == MW_INTERNAL_ENTERED ? 0
                                        : slow(lock_of(monitor), entry == MW_INTERNAL_PUBLISHED);
  });
}

int enter_by(mw_monitor_t* monitor, Deadline deadline) {
  return enter(monitor, deadline.time != nullptr,
               [&](Lock lock, bool published) { return enter_slow(lock, published, deadline); });
}

[[gnu::always_inline]] inline int wait_by(mw_monitor_t* monitor, Deadline deadline) {
  return while_released(lock_of(monitor), monitor, deadline.time != nullptr,
                        [&] { return wait(*t_self, lock_of(monitor), deadline); });
}

int notify_if_held(mw_monitor_t* monitor, bool all) {
  if (!mw_holds(monitor)) {
    return EPERM;
  }
  if (events::hears_every_call()) [[unlikely]] {
    events::tell_of_call(&Observer::before_signal, known_as(monitor), CallSite::here());
  }
  notify(lock_of(monitor), all);
  return 0;
}

[[gnu::noinline]] void observe_exit(mw_monitor_t* monitor) {
  if (mw_holds(monitor)) {
    events::tell_of_call(&Observer::before_release, hold_of(lock_of(monitor)));
  } else {
    events::tell_of_call(&Observer::on_refused_release,
                         access_to(lock_of(monitor), CallSite::here()));
  }
}

// As the user would type it.
TextLine option_text(Option which) {
  const int32_t value = option(which);
  const bool is_list = which == Option::only && value == kSomePrograms;
  const std::string_view word = is_list ? g_startup.only.data() : word_for(which, value);
  return word.empty() ? TextLine() << static_cast<uint64_t>(value) : TextLine() << word;
}

}  // namespace
}  // namespace mw

using namespace mw;

int mw_enter(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_enter, monitor)
  return enter_by(monitor, {});
}

int mw_try_enter(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_try_enter, monitor)
  return enter(monitor, true, try_enter_slow);
}

int mw_enter_until(mw_monitor_t* monitor, clockid_t clock, const timespec* deadline) {
  MW_PASS_TO_FIRST_COPY(mw_enter_until, monitor, clock, deadline)
  const bool usable = Deadline::supports(clock) && deadline != nullptr;
  return usable ? enter_by(monitor, {deadline, clock}) : EINVAL;
}

int mw_internal_finish_enter_v1(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_internal_finish_enter_v1, monitor)
  return enter_slow(lock_of(monitor), true, {});
}

int mw_internal_finish_try_enter_v1(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_internal_finish_try_enter_v1, monitor)
  return try_enter_slow(lock_of(monitor), true);
}

int mw_exit(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_exit, monitor)
  if (events::hears_every_call()) [[unlikely]] {
    observe_exit(monitor);
  }
  // No hold is timed while the thread may inline, which is cheaper to ask.
  if (mw_internal_self() == nullptr && meter::is_timing() && mw_holds(monitor)) [[unlikely]] {
    meter::before_release(depth_of(*t_self, lock_of(monitor)) == 0 ? monitor : nullptr);
  }
  return mw_internal_fast_exit(attached_thread(), &monitor->mw_internal_word)
             ? 0
             : exit_slow(lock_of(monitor));
}

int mw_yield(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_yield, monitor)
  return while_released(lock_of(monitor), nullptr, /*may_give_up=*/true,
                        [&] { return yield(*t_self, lock_of(monitor)); });
}

int mw_wait(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_wait, monitor)
  return wait_by(monitor, {});
}

int mw_wait_until(mw_monitor_t* monitor, clockid_t clock, const timespec* deadline) {
  MW_PASS_TO_FIRST_COPY(mw_wait_until, monitor, clock, deadline)
  const Deadline until{deadline, clock};
  return is_usable(until) ? wait_by(monitor, until) : EINVAL;
}

int mw_notify(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_notify, monitor)
  return notify_if_held(monitor, false);
}

int mw_notify_all(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_notify_all, monitor)
  return notify_if_held(monitor, true);
}

mw_thread_t mw_self() {
  MW_PASS_TO_FIRST_COPY(mw_self)
  return name_of(current_thread());
}

int mw_interrupt(mw_thread_t thread) {
  MW_PASS_TO_FIRST_COPY(mw_interrupt, thread)
  return interrupt(thread, ThreadRecord::kInterrupted);
}

bool mw_interrupted() {
  MW_PASS_TO_FIRST_COPY(mw_interrupted)
  return t_self != nullptr && take_interrupt(*t_self);
}

bool mw_holds(const mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_holds, monitor)
  const ThreadRecord* self = attached_thread();
  return self != nullptr && holds(*self, lock_of(monitor));
}

mw_state_t mw_state(const mw_monitor_t* monitor) {
  return static_cast<mw_state_t>(lock_of(monitor).load().tag());
}

bool mw_is_idle(const mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_is_idle, monitor)
  return is_idle(lock_of(monitor));
}

uint32_t mw_hash(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_hash, monitor)
  return identity_hash(current_thread(), lock_of(monitor));
}

unsigned mw_age(const mw_monitor_t* monitor) {
  const MarkWord mark = lock_of(monitor).load();
  return mark.is_marked() ? MW_MAX_AGE + 1 : mark.age();
}

int mw_set_age(mw_monitor_t* monitor, unsigned age) {
  if (age > MW_MAX_AGE) {
    return EINVAL;
  }
  return set_age(lock_of(monitor), age) ? 0 : ESTALE;
}

int mw_destroy(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_destroy, monitor)
  const Lock lock = lock_of(monitor);
  if (reset(lock)) {
    observe_end(lock);
    return 0;
  }
  events::tell_of_call(&Observer::on_destroy_held, access_to(lock, CallSite::here()), false);
  return EBUSY;
}

int mw_set_option(const char* name, const char* value) {
  MW_PASS_TO_FIRST_COPY(mw_set_option, name, value)
  const auto which = name != nullptr ? find_option(name) : std::nullopt;
  const auto parsed = which && value != nullptr ? parse_value(*which, value) : std::nullopt;
  if (!which || !parsed) {
    return EINVAL;
  }
  if (spec_of(*which).is_fixed) {
    return EPERM;
  }
  set_option(*which, *parsed);
  return 0;
}

int mw_get_option(const char* name, char* value, size_t size) {
  MW_PASS_TO_FIRST_COPY(mw_get_option, name, value, size)
  const auto which = name != nullptr ? find_option(name) : std::nullopt;
  if (!which || value == nullptr) {
    return EINVAL;
  }
  const TextLine text = option_text(*which);
  if (text.view().size() >= size) {
    return ERANGE;
  }
  *std::copy(text.view().begin(), text.view().end(), value) = '\0';
  return 0;
}

int mw_get_counter(const char* name, uint64_t* value) {
  MW_PASS_TO_FIRST_COPY(mw_get_counter, name, value)
  for (size_t i = 0; name != nullptr && value != nullptr && i < kCounterNames.size(); ++i) {
    if (same_word(name, kCounterNames[i])) {
      *value = total(static_cast<Counter>(i));
      return 0;
    }
  }
  return EINVAL;
}

const char* mw_version() {
  MW_PASS_TO_FIRST_COPY(mw_version)
  return MW_VERSION_TEXT(MW_VERSION_MAJOR, MW_VERSION_MINOR, MW_VERSION_PATCH);
}
