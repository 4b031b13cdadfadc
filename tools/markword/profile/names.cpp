#include "tools/markword/profile/names.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "tools/markword/failure.hpp"
#include "tools/markword/text.hpp"

namespace mw::profile {
namespace {

uint64_t in_nanoseconds(timespec time) {
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

// Frames that read the same are one, wherever in their line they lie.
bool comes_before(const Frame* left, const Frame* right) {
  const auto key = [](const Frame& frame) {
    const bool has_line = !frame.file.empty();
    return std::tuple<const std::string&, int, uint64_t, const std::string&>(
        frame.function, frame.line, has_line ? 0 : frame.offset,
        has_line ? frame.file : frame.module);
  };
  return left != right && key(*left) < key(*right);
}

}  // namespace

Stack Names::whole_stack(Ref stack) {
  if (stack == 0) {
    return {};
  }
  Stack frames;
  for (const CodeAddress place : profile_.stacks.at(stack)) {
    for (const Frame& frame : frames_at(place)) {
      frames.push_back(&frame);
    }
  }
  return frames;
}

Stack Names::stack(Ref stack) {
  const Stack frames = whole_stack(stack);
  return {first_caller(frames, [](const Frame* frame) -> const Frame& { return *frame; }),
          frames.end()};
}

std::vector<CallSite> Names::call_sites(const Totals& totals, size_t depth) {
  const auto in_order = [](const Stack& left, const Stack& right) {
    return std::ranges::lexicographical_compare(left, right, comes_before);
  };
  std::map<Stack, std::pair<double, double>, decltype(in_order)> sums_by_frames;
  const std::map<Ref, double> counts = totals.count_by_stack();
  for (const auto& [ref, ns] : totals.ns_by_stack()) {
    Stack frames = stack(ref);
    frames.resize(std::min(frames.size(), depth));
    auto& [total_ns, count] = sums_by_frames[frames];
    total_ns += ns;
    count += counts.at(ref);
  }
  std::vector<CallSite> sites;
  sites.reserve(sums_by_frames.size());
  while (!sums_by_frames.empty()) {
    auto site = sums_by_frames.extract(sums_by_frames.begin());
    sites.push_back({std::move(site.key()), site.mapped().first, site.mapped().second});
  }
  std::ranges::stable_sort(sites, std::greater(), &CallSite::ns);
  return sites;
}

std::string Names::lock(const LockEntry& lock, const Stack& user) {
  if (lock.place.module == 0) {
    return fmt::format("heap object {:#x}{}", lock.address,
                       user.empty() ? "" : " in " + describe(*user.front()));
  }
  const Frame place = bare_frame(lock.place);
  if (lock.type == LockType::critical && place.module.starts_with("libmarkword")) {
    return "unnamed critical section";
  }
  const std::optional<Symbolizer>& symbols = symbols_of(lock.place.module);
  const std::string name =
      (symbols ? symbols->object_at(lock.place.offset) : std::nullopt).value_or(mw::name_of(place));
  constexpr std::string_view kNamedSection = ".gomp_critical_user_";
  return name.starts_with(kNamedSection)
             ? fmt::format("critical({})", name.substr(kNamedSection.size()))
             : name;
}

bool Names::has_symbol(const LockEntry& lock) {
  return this->lock(lock, {}) != mw::name_of(bare_frame(lock.place));
}

std::string Names::lock(const LockSummary& summary) {
  if (summary.lock.place.module != 0) {
    return lock(summary.lock, {});
  }
  for (const Role role : {Role::waiter, Role::idle, Role::holder, Role::revoker}) {
    const std::vector<CallSite> sites = call_sites(summary.of(role), 1);
    if (!sites.empty() && !sites.front().frames.empty()) {
      return lock(summary.lock, sites.front().frames);
    }
  }
  return lock(summary.lock, stack(summary.lock.origin));
}

const std::vector<Frame>& Names::frames_at(CodeAddress place) {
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
  const auto [entry, is_new] = symbols_.try_emplace(module);
  if (is_new) {
    try {
      entry->second = open(recorded);
    } catch (const std::runtime_error& error) {
      warn("no symbols for '{}': {}", inert(recorded.path), error.what());
    }
  }
  return entry->second;
}

Symbolizer Names::open(const Module& module) {
  try {
    return open_at_own_path(module);
  } catch (const std::runtime_error& error) {
    const std::optional<std::string> copy = copies_.find(module.build_id);
    if (!copy) {
      fail("{}{}", error.what(),
           module.build_id.empty() ? "" : "; --debug-dir can name a directory that has a copy");
    }
    return Symbolizer::for_file(*copy, debug_dirs_, module.path);
  }
}

Symbolizer Names::open_at_own_path(const Module& module) {
  auto known = open_files_.find(module.path);
  if (known == open_files_.end()) {
    known = open_files_.emplace(module.path, Symbolizer::for_file(module.path, debug_dirs_)).first;
  }
  if (known->second.build_id() != module.build_id) {
    fail("it has changed since the recording (its build id differs)");
  }
  if (struct stat status{}; module.build_id.empty() && stat(module.path.c_str(), &status) == 0) {
    // A file that is renamed into place keeps its mtime. Version 1 has no time of loading.
    const bool changed = module.loaded_unix_ns != 0
                             ? in_nanoseconds(status.st_ctim) > module.loaded_unix_ns
                             : in_nanoseconds(status.st_mtim) >
                                   profile_.header.start_unix_ns + profile_.duration_ns();
    if (changed) {
      fail("it has no build id, and may have been modified after it was loaded");
    }
  }
  return known->second;
}

Frame Names::bare_frame(CodeAddress place) const {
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
  constexpr std::array<std::string_view, kLockTypes> kNames{
      "mutex",     "monitor", "rwlock",    "condition", "semaphore",   "semaphore", "barrier",
      "spin lock", "once",    "flockfile", "OpenMP",    "absl::Mutex", "futex",     "futex"};
  return kNames[static_cast<size_t>(type)];
}

}  // namespace mw::profile
