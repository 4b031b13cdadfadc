// The interposer's start: it examines glibc, and then takes over all locks or none.
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include <climits>

#include "arch/valgrind.hpp"
#include "lib/base/loaded_object.hpp"
#include "lib/base/rollout.hpp"
#include "lib/preload/glibc.hpp"
#include "lib/preload/left_to_glibc.hpp"
#include "lib/preload/libc_waits.hpp"
#include "lib/preload/library_waits.hpp"
#include "lib/preload/probes.hpp"
#include "lib/preload/redirection.hpp"
#include "lib/preload/sharing.hpp"
#include "lib/preload/timed_calls.hpp"
#include "lib/runtime/program.hpp"
#include "lib/runtime/startup.hpp"

namespace mw::glibc {

constinit Facts g_facts{};
constinit Keeper g_keeper = Keeper::unknown;

// Why this glibc's locks cannot be replaced, or null. `markword info` asks.
const char* obstacle() MW_PRIVATE_EXPORT("glibc_obstacle");

namespace {

bool g_keeper_is_awaited = false;
const char* g_obstacle = nullptr;
const char* g_choice = nullptr;  // Why they are not to be replaced, or null.

// Not so if this library was opened later, or only another library depends on it.
bool comes_before_glibc() {
  const link_map* map = first_object();
  while (map != nullptr && !is_own(*map) &&
         LoadedObject(*map).find("gnu_get_libc_version") == nullptr) {
    map = map->l_next;
  }
  return map != nullptr && is_own(*map);
}

// In a later library that fakes the time. One that replaces the locks as well has lost them to us.
void* find_time_wrapper(const char* name, const char* version) {
  bool behind_us = false;
  for (const link_map* map = first_object(); map != nullptr && !LoadedObject(*map).is_glibc();
       map = map->l_next) {
    const LoadedObject object(*map);
    const Symbol* symbol = behind_us ? object.find(name, version) : nullptr;
    if (symbol != nullptr && object.find("clock_gettime") != nullptr &&
        object.find("pthread_mutex_lock") == nullptr) {
      return object.address_of(symbol);
    }
    behind_us |= is_own(*map);
  }
  return nullptr;
}

// The runtime may not have read the options yet.
const char* choice_of_glibc() {
  char** environment = getauxval(AT_SECURE) == 0 ? first_environment() : nullptr;
  if (!is_admitted(environment)) {
    return "the option 'only' does not name this program";
  }
  return parse_value(Option::locks, setting_in(environment, Option::locks)) ==
                 static_cast<int32_t>(Locks::glibc)
             ? "the option locks=glibc is set"
             : nullptr;
}

// If another copy of the interposer has been here, glibc's names lead to it, and so do our calls.
Keeper choose_keeper() {
#define MW_RESOLVE(name) name.resolve();
  MW_GLIBC_FUNCTIONS(MW_RESOLVE)
#undef MW_RESOLVE
  find_watched_functions();
  find_libc_waits();
  find_time_wrappers(find_time_wrapper);
  if (glibc_is_redirected()) {
    return Keeper::glibc;
  }
  g_choice = comes_before_glibc() ? choice_of_glibc() : nullptr;
  if (g_choice != nullptr) {
    return Keeper::glibc;
  }
  g_obstacle =
      valgrind::detects_races() ? "Helgrind and DRD know only its locks" : probe_locks(g_facts);
  if (g_obstacle == nullptr) {
    g_obstacle = check_redirection();
  }
  if (g_obstacle == nullptr && comes_before_glibc()) {
    g_obstacle = redirect_glibc();
    return g_obstacle == nullptr ? Keeper::markword : Keeper::glibc;
  }
  return Keeper::glibc;
}

// Linked with -z initfirst, so getenv finds nothing yet.
[[gnu::constructor]] void on_load(int /*argc*/, char** /*argv*/, char** environment) {
  const bool replaced = is_replaced();
  if (const char* why_not = g_choice != nullptr ? g_choice : g_obstacle;
      replaced || why_not != nullptr) {
    if (comes_before_glibc()) {
      watch_library_waits();
    }
    const ptrdiff_t call = reinterpret_cast<intptr_t>(&t_call) -
                           reinterpret_cast<intptr_t>(__builtin_thread_pointer());
    start_preloaded(environment, why_not, call);
    store_hint(g_may_report_waits, true);
  }
}

}  // namespace

void* look_up(const char* name, const char* version) { return find_in_glibc(name, version); }

// A lock call comes before the constructor if another library has claimed to be initialised first.
Keeper settle_keeper() {
  if (shared(g_keeper).load() == Keeper::unknown &&
      cas(g_keeper, Keeper::unknown, Keeper::being_settled)) {
    const int saved = errno;
    shared(g_keeper).store(choose_keeper());
    if (shared(g_keeper_is_awaited).load()) {  // A filter may not even allow this call.
      system_call(SYS_futex, &g_keeper, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
    errno = saved;
  }
  while (shared(g_keeper).load() == Keeper::being_settled) {
    shared(g_keeper_is_awaited).store(true);
    system_call(SYS_futex, &g_keeper, FUTEX_WAIT_PRIVATE, Keeper::being_settled, nullptr);
  }
  return shared(g_keeper).load();
}

const char* obstacle() { return g_obstacle; }

}  // namespace mw::glibc
