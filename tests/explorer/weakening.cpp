#include "tests/explorer/weakening.hpp"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <sstream>
#include <tuple>
#include <unordered_map>

#include "arch/port.hpp"
#include "tests/explorer/trace.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {
namespace {

struct Census {
  bool is_wanted = std::getenv("EXPLORER_CENSUS") != nullptr;
  std::map<std::tuple<uintptr_t, const char*, std::memory_order>, uint64_t> counts;

  ~Census() {
    constexpr const char* kOrders[] = {"relaxed", "consume", "acquire",
                                       "release", "acq_rel", "seq_cst"};
    for (const auto& [access, count] : counts) {
      const auto [site, kind, order] = access;
      std::printf("census %" PRIxPTR " %s %s %" PRIu64 "\n", site, kind,
                  kOrders[static_cast<int>(order)], count);
    }
  }
} g_census;

struct Loss {
  bool acquire;
  bool release;
};

std::unordered_map<uintptr_t, Loss> read_losses() {
  const char* wanted = std::getenv("EXPLORER_WEAKEN");
  std::istringstream words(wanted != nullptr ? wanted : "");
  std::unordered_map<uintptr_t, Loss> losses;
  for (std::string word; words >> word;) {
    char* end = nullptr;
    const uintptr_t site = std::strtoul(word.c_str(), &end, 16);
    const std::string_view loss = end;
    if (loss != ":order" && loss != ":acquire" && loss != ":release" && loss != ":both") {
      world::fail("EXPLORER_WEAKEN has '" + word + "'; expected SITE:order|acquire|release|both");
    }
    Loss& all = losses[site];
    all.acquire |= loss == ":acquire" || loss == ":both";
    all.release |= loss == ":release" || loss == ":both";
  }
  return losses;
}

}  // namespace

void count_for_census(const void* site, bool reads, bool writes, std::memory_order order) {
  if (g_census.is_wanted) {
    const char* kind = !writes ? "load" : reads ? "update" : "store";
    ++g_census.counts[{offset_in_program(site), kind, order}];
  }
}

void restart_census() { g_census.counts.clear(); }

std::memory_order weakened(const void* site, std::memory_order order) {
  static const auto losses = read_losses();
  const auto found = order != kRelaxed ? losses.find(offset_in_program(site)) : losses.end();
  if (found == losses.end()) {
    return order;
  }
  const bool acquires = order != kRelease && !found->second.acquire;
  const bool releases = order != kAcquire && !found->second.release;
  if (acquires && releases) {
    return std::memory_order_acq_rel;
  }
  return acquires ? kAcquire : releases ? kRelease : kRelaxed;
}

}  // namespace mw::sim
