#include "lib/runtime/startup.hpp"

#include <sys/auxv.h>

#include "arch/tls.hpp"
#include "futex/chunks.hpp"
#include "futex/fork.hpp"
#include "lib/api/first_copy.hpp"
#include "lib/api/settings.hpp"
#include "lib/base/loaded_object.hpp"
#include "lib/base/process.hpp"
#include "lib/bias/bias.hpp"
#include "lib/observe/check/checker.hpp"
#include "lib/observe/counters.hpp"
#include "lib/observe/recording.hpp"
#include "lib/observe/sanitizer.hpp"
#include "lib/observe/stats.hpp"
#include "lib/runtime/confinement.hpp"
#include "lib/runtime/program.hpp"

namespace mw {

namespace {

void after_fork_in_child() {
  adopt_forking_thread();
  forget_bias_vetoes();
  forget_permits();
  reset_counters();
}

// If not, start-up asks nothing of the kernel that only serves speed.
bool locks_are_wanted() { return option(Option::locks) == static_cast<int32_t>(Locks::markword); }

// Its constructor comes first, except where an old libpthread has claimed that place.
bool is_beside_interposer() {
  return find_anywhere("mw_internal_private_glibc_obstacle") != nullptr;
}

// Constructors run under the loader's lock, so never two at once.
void start(char** environment) {
  if (shared(g_startup.done).load() || !find_first_copy()) {
    return;
  }
  Port::start();
  store_hint(mw_internal_thread_offset_v1, static_tls_offset(&mw_internal_thread_v1));
  observe_for_race_detector();
  const bool is_heeded =
      getauxval(AT_SECURE) == 0 && read_options(environment, is_admitted(environment));
  const std::optional<uint64_t> filters = examine_host();
  watch_forks(after_fork_in_child);
  if (option(Option::stats) != 0) {
    keep_stderr_for_stats();
  }
  observe_for_recorder(is_heeded ? environment : nullptr, filters.value_or(UINT64_MAX));
  checker::observe_for_checker(environment);
  if (!is_beside_interposer()) {
    reserve_address_space();
  }
  if (option(Option::bias) != 0 && locks_are_wanted()) {
    handshakes_are_possible();  // Registers while that is quick.
  }
  g_startup.at =
      read_clock(confinement() == Confinement::none ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE);
  shared(g_startup.done).store(true);
}

// The priority puts it first where the runtime is linked into the program.
[[gnu::constructor(101)]] void on_load(int /*argc*/, char** /*argv*/, char** environment) {
  start(environment);
  if (g_first_copy == nullptr) {
    // Not in start(), which may run before libc is ready.
    start_numa(option(Option::numa) != 0 && locks_are_wanted());
  }
}

[[gnu::destructor]] void on_exit() {
  if (option(Option::stats) != 0) {
    print_stats(g_startup.obstacle);
  }
}

}  // namespace

void start_preloaded(char** environment, const char* obstacle, ptrdiff_t glibc_call) {
  g_startup.glibc_call = glibc_call;
  g_startup.obstacle = obstacle;
  shared(g_startup.preloaded).store(true);
  start(environment);
}

}  // namespace mw
