#include "tests/explorer/promise.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "tests/explorer/process.hpp"
#include "tests/explorer/trace.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {
namespace {

constexpr uint32_t kRoundsPerPromise = 16;  // A fork takes as long as several rounds.
constexpr size_t kReach = 32;               // In accesses.

struct Promise {
  Access access;
  uint64_t value;
};

struct Speculation {
  enum class Phase : uint8_t { none, scouting, promised, redeeming, kept };

  uint32_t odds;  // For each relaxed load, or 0.
  Phase phase = Phase::none;
  std::optional<Promise> promise{};
  uint32_t candidates = 0;
  std::vector<Access> passed{};
} g_state;

using enum Speculation::Phase;

// Where the first copy reports.
std::optional<Promise>& report() {
  static void* const page = mmap(nullptr, sizeof(std::optional<Promise>), PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return *static_cast<std::optional<Promise>*>(page);
}

bool has_company() {
  return std::ranges::any_of(threads(), [](const Thread& thread) {
    return &thread != g_running && thread.state != Thread::State::ended;
  });
}

void speculate() {
  g_state.odds = 0;
  report().reset();
  if (branch()) {
    g_state.phase = scouting;
    return;
  }
  g_state.promise = report();
  if (g_state.promise && branch()) {
    g_state.phase = promised;
    const auto& [access, value] = *g_state.promise;
    record("promise", access.site, access.address, value);
    atomic_store(access, value);
    give_way();
    g_state.phase = redeeming;
  }
}

}  // namespace

void reset_promises() { g_state = {one_in(kRoundsPerPromise) ? 2U << world::choose(6) : 0}; }

void before_load(const Access& access) {
  if (g_state.odds != 0 && access.order == kRelaxed && has_company() && one_in(g_state.odds)) {
    speculate();
  }
  before_other_access(access);
}

// A store passes no access to its own bytes. It may pass a release.
bool before_store(const Access& access, uint64_t value, bool movable) {
  if (!runs_alone()) {
    return false;
  }
  const auto is_in_the_way = [&](const Access& passed) { return passed.overlaps(access); };
  if (movable && std::ranges::none_of(g_state.passed, is_in_the_way)) {
    if (g_state.phase == scouting && one_in(++g_state.candidates)) {
      report() = {access, value};
    } else if (g_state.phase == redeeming && access.site == g_state.promise->access.site &&
               access.address == g_state.promise->access.address &&
               value == g_state.promise->value) {
      g_state.phase = kept;
      return true;
    }
  }
  before_other_access({access.address, access.size, access.site});
  return false;
}

void before_other_access(const Access& access) {
  if (runs_alone()) {
    g_state.passed.push_back(access);
    if (access.order != kRelaxed || g_state.passed.size() > kReach) {
      discard_speculation();
    }
  }
}

bool runs_alone() { return g_state.phase == scouting || g_state.phase == redeeming; }

void discard_speculation() {
  if (g_state.phase != none && g_state.phase != kept) {
    _exit(0);
  }
}

void end_speculation() {
  if (g_state.phase != none) {
    _exit(0);
  }
}

}  // namespace mw::sim
