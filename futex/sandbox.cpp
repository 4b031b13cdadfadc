// A thread counts itself among the holders of permits and then loads the confinement. One that
// installs a filter stores the confinement and then loads the counts. So either the first gets no
// permit, or the second waits for it.
#include "futex/sandbox.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <ctime>
#include <iterator>

#include "futex/status.hpp"

namespace mw {
namespace {

// A holder that takes over a second has been stopped in a signal handler, or has jumped out of one.
constexpr timespec kNap{.tv_sec = 0, .tv_nsec = 200 * kMicrosecond};
constexpr int kMostNaps = 5000;

Confinement g_confinement = Confinement::inherited;

// Threads are dealt out among the counts, which keeps them off each other's cache lines.
struct alignas(kCacheLine) Holders {
  int32_t count;
} g_holders[128];
uint32_t g_threads_dealt = 0;
constinit thread_local int32_t* t_holders = nullptr;

int32_t* own_holders() {
  if (t_holders == nullptr) {
    const uint32_t turn = shared(g_threads_dealt).fetch_add(1, kRelaxed);  // Any count will do.
    t_holders = &g_holders[turn % std::size(g_holders)].count;
  }
  return t_holders;
}

}  // namespace

Confinement confinement() { return shared(g_confinement).load(); }

// Asks a file, because a filter may just as well kill on the prctl that would tell. A kernel
// without seccomp has neither line, and one before 5.9 does not count.
std::optional<uint64_t> count_filters() {
  const auto mode = read_status(kOwnStatus, "Seccomp", 10);
  return mode.value_or(0) == 0
             ? mode
             : std::max(read_status(kOwnStatus, "Seccomp_filters", 10).value_or(0), uint64_t{1});
}

void lift_confinement() { cas(g_confinement, Confinement::inherited, Confinement::none); }

void confine() {
  shared(g_confinement).store(Confinement::installed);
  int naps = 0;
  for (const Holders& holders : g_holders) {
    for (int32_t count = 0; (count = shared(holders.count).load()) > 0 && naps < kMostNaps;) {
      naps += system_call(SYS_futex, &holders.count, FUTEX_WAIT_PRIVATE, count, &kNap) == -ETIMEDOUT
                  ? 1
                  : 0;
    }
  }
  forget_permits();  // Or the next filter would wait for the same ones.
}

void forget_permits() {
  for (Holders& holders : g_holders) {
    if (shared(holders.count).load() != 0) {  // A store would copy the page.
      shared(holders.count).store(0);
    }
  }
}

Permit::Permit(Confinement tolerated) {
  if (confinement() > tolerated) {
    return;
  }
  int32_t* holders = own_holders();
  shared(*holders).fetch_add(1);
  if (confinement() > tolerated) {
    shared(*holders).fetch_sub(1);
  } else {
    holders_ = holders;
  }
}

Permit::~Permit() {
  if (holders_ != nullptr) {
    shared(*holders_).fetch_sub(1);
  }
}

}  // namespace mw
