#include "tools/markword/profile/names.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "tools/markword/failure.hpp"
#include "tools/markword/text.hpp"

namespace mw::profile {
namespace {

bool modified_since(const std::string& path, uint64_t unix_ns) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 &&
         status.st_mtim.tv_sec * uint64_t{1'000'000'000} + status.st_mtim.tv_nsec > unix_ns;
}

}  // namespace

std::vector<Frame> Names::stack(Ref stack) {
  if (stack == 0) {
    return {};
  }
  std::vector<Frame> frames;
  for (const Place place : profile_.stacks.at(stack)) {
    std::ranges::copy(frames_at(place), std::back_inserter(frames));
  }
  const std::span<const Frame> own = without_lock_wrappers(frames);
  return {own.begin(), own.end()};
}

std::vector<CallSite> Names::call_sites(const Totals& totals, size_t depth) {
  std::map<std::string, CallSite> by_text;
  for (const auto& [ref, ns] : totals.ns_by_stack) {
    std::vector<Frame> frames = stack(ref);
    frames.resize(std::min(frames.size(), depth));
    std::string text;
    for (const Frame& frame : frames) {
      text += describe(frame) + '\n';
    }
    by_text[text].frames = std::move(frames);
    by_text[text].ns += ns;
  }
  std::vector<CallSite> sites;
  sites.reserve(by_text.size());
  for (auto& [text, site] : by_text) {
    sites.push_back(std::move(site));
  }
  std::ranges::stable_sort(sites, std::greater(), &CallSite::ns);
  return sites;
}

std::string Names::lock(const LockEntry& lock, std::span<const Frame> user) {
  if (lock.place.module == 0) {
    return fmt::format("heap object {:#x}{}", lock.address,
                       user.empty() ? "" : " in " + describe(user.front()));
  }
  const std::optional<Symbolizer>& symbols = symbols_of(lock.place.module);
  const auto name = symbols ? symbols->object_at(lock.place.offset) : std::nullopt;
  return name.value_or(mw::name_of(bare_frame(lock.place)));
}

std::string Names::lock(const LockSummary& summary) {
  for (const Totals& totals : summary.by_role) {
    const std::vector<CallSite> sites = call_sites(totals, 1);
    if (!sites.empty() && !sites.front().frames.empty()) {
      return lock(summary.lock, sites.front().frames);
    }
  }
  return lock(summary.lock, {});
}

const std::vector<Frame>& Names::frames_at(Place place) {
  std::vector<Frame>& frames = frames_[{place.module, place.offset}];
  if (frames.empty()) {
    const bool has_symbols = place.module != 0 && symbols_of(place.module);
    frames = has_symbols ? symbols_of(place.module)->frames_at(place.offset)
                         : std::vector{bare_frame(place)};
  }
  return frames;
}

const std::optional<Symbolizer>& Names::symbols_of(Ref module) {
  const Module& recorded = profile_.modules.at(module);
  const auto [entry, is_new] = symbols_.try_emplace({recorded.path, recorded.build_id});
  if (is_new) {
    try {
      entry->second = open(recorded);
    } catch (const std::runtime_error& error) {
      warn("no symbols for '{}': {}", inert(recorded.path), error.what());
    }
  }
  return entry->second;
}

Symbolizer Names::open(const Module& module) const {
  Symbolizer symbols = Symbolizer::for_file(module.path, debug_dirs_);
  if (!module.build_id.empty() && symbols.build_id() != module.build_id) {
    fail("it has changed since the recording (its build id differs)");
  }
  if (module.build_id.empty() &&
      modified_since(module.path, profile_.header.start_unix_ns + profile_.duration_ns())) {
    fail("it has no build id, and was modified after the recording");
  }
  return symbols;
}

Frame Names::bare_frame(Place place) const {
  Frame frame;
  if (place.module == 0) {
    frame.function = "[unknown code]";
  } else {
    const std::string& path = profile_.modules.at(place.module).path;
    frame.module = inert(path.substr(path.rfind('/') + 1));
    frame.offset = place.offset;
  }
  return frame;
}

std::string_view name_of(LockType type) {
  constexpr std::array<std::string_view, kLockTypes> kNames{"mutex", "monitor", "rwlock",
                                                            "condition"};
  return kNames[static_cast<size_t>(type)];
}

}  // namespace mw::profile
