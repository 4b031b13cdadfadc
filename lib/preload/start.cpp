// The interposer's start: it examines glibc, and then takes over all locks or none.
#include <linux/futex.h>
#include <sys/syscall.h>

#include <climits>

#include "arch/valgrind.hpp"
#include "lib/base/loaded_object.hpp"
#include "lib/preload/glibc.hpp"
#include "lib/preload/probes.hpp"
#include "lib/preload/redirection.hpp"
#include "lib/preload/sharing.hpp"
#include "lib/runtime/startup.hpp"

namespace mw::glibc {

constinit Facts g_facts{};
constinit Keeper g_keeper = Keeper::unknown;

// Why this glibc's locks cannot be replaced, or null. `markword info` asks.
const char* obstacle() MW_PRIVATE_EXPORT("glibc_obstacle");

namespace {

const char* g_obstacle = nullptr;

// Not so if this library was opened later, or only another library depends on it.
bool comes_before_glibc() {
  const link_map* map = first_object();
  while (map != nullptr && !is_own(*map) &&
         LoadedObject(*map).find("gnu_get_libc_version") == nullptr) {
    map = map->l_next;
  }
  return map != nullptr && is_own(*map);
}

// If another copy of the interposer has been here, glibc's names lead to it, and so do our calls.
Keeper choose_keeper() {
#define MW_RESOLVE(name) name.resolve();
  MW_GLIBC_FUNCTIONS(MW_RESOLVE)
#undef MW_RESOLVE
  find_watched_functions();
  if (glibc_is_redirected()) {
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
  if (settle_keeper() == Keeper::markword || g_obstacle != nullptr) {
    start_preloaded(environment, g_obstacle);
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
    system_call(SYS_futex, &g_keeper, FUTEX_WAKE_PRIVATE, INT_MAX);
    errno = saved;
  }
  while (shared(g_keeper).load() == Keeper::being_settled) {
    system_call(SYS_futex, &g_keeper, FUTEX_WAIT_PRIVATE, Keeper::being_settled, nullptr);
  }
  return shared(g_keeper).load();
}

const char* obstacle() { return g_obstacle; }

}  // namespace mw::glibc
