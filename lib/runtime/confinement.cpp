#include "lib/runtime/confinement.hpp"

#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "futex/object_waiter.hpp"
#include "lib/api/first_copy.hpp"
#include "lib/base/loaded_object.hpp"
#include "lib/base/options.hpp"
#include "lib/bias/bias.hpp"
#include "lib/observe/profile/window.hpp"
#include "lib/observe/stats.hpp"

namespace mw {
namespace {

// A filter for one thread counts for all, since any thread may have to revoke any bias.
void prepare_for_filter() {
  end_all_biases();
  current_or_stand_in();  // To find a record can take a futex call, which strict mode forbids.
  if (ObjectWaiter* waiter = g_waiters.take(current_node(), Need::optional)) {
    g_waiters.give_back(*waiter);  // That has mapped a chunk of them, if there was none.
  }
  check_stderr_for_stats();
  profile::set_window_aside();
  confine();
}

}  // namespace

std::optional<uint64_t> examine_host() {
  const auto filters = count_filters();
  if (filters && *filters <= static_cast<uint64_t>(option(Option::trusted_filters))) {
    lift_confinement();
  }
  start_clocks(has_loader() ? find_anywhere(Port::kVdsoClock)
                            : reinterpret_cast<void*>(clock_gettime));
  int counter = PR_TSC_ENABLE;
  optional_call(SYS_prctl, PR_GET_TSC, &counter);
  if (counter != PR_TSC_ENABLE) {
    do_without_counter();
  }
  return filters;
}

// libseccomp learns what the kernel offers by calls with no program, which must fail.
//
// An unprivileged program first has to give up new privileges. That also reveals one which then
// installs its filter by an inline system call.
void before_confining_call(long number, long a, long b, long c) {
  if (g_first_copy != nullptr) {
    in_first_copy<before_confining_call>("mw_internal_private_before_confining_call")(number, a, b,
                                                                                      c);
    return;
  }
  if (number == SYS_mlockall) {
    if ((a & MCL_CURRENT) != 0) {
      give_up_reserves();
    }
    profile::give_up_window();
    return;
  }
  const auto request = static_cast<int>(a);
  const auto setting = static_cast<int>(b);
  const bool is_strict = number == SYS_seccomp
                             ? request == SECCOMP_SET_MODE_STRICT && setting == 0
                             : request == PR_SET_SECCOMP && setting == SECCOMP_MODE_STRICT;
  const bool installs_filter = number == SYS_seccomp
                                   ? request == SECCOMP_SET_MODE_FILTER && c != 0
                                   : (request == PR_SET_SECCOMP && c != 0) ||
                                         (request == PR_SET_NO_NEW_PRIVS && setting != 0);
  if (installs_filter || is_strict) {
    prepare_for_filter();
  }
  if (is_strict || (number == SYS_prctl && request == PR_SET_TSC && setting == PR_TSC_SIGSEGV)) {
    forbid_counter();
  }
}

}  // namespace mw
