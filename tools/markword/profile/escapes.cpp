#include "tools/markword/profile/escapes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tools/markword/obstacle.hpp"
#include "tools/markword/text.hpp"

namespace mw::profile {
namespace {

std::string reason_for(const Start& start) {
  switch (start.loss) {
    case Loss::preload:
      return "it was started without markword in LD_PRELOAD";
    case Loss::variable:
      return fmt::format("it was started without this run's {}", kVariable);
    case Loss::user:
      return "it was started as another user, who cannot open the profile or the library";
    case Loss::glibc:
      return "markword cannot replace the locks of its glibc; see 'markword info'";
    case Loss::none:
    case Loss::unnamed:
      break;
  }
  const std::optional<Obstacle> obstacle = find_obstacle(start.program);
  return obstacle ? obstacle->reason
                  : "it never joined the recording: it could not load the library or write to the "
                    "profile, or it was killed as it started";
}

}  // namespace

std::vector<const Start*> unanswered_starts(const Profile& profile) {
  std::map<uint32_t, std::set<Ref>> arrivals;
  for (const auto& [ref, process] : profile.processes) {
    if (!process.forked) {
      arrivals[process.pid].insert(ref);
    }
  }
  // From the last backwards, so that an arrival answers the latest start that had its pid.
  std::vector<const Start*> unanswered;
  for (size_t i = profile.starts.size(); i-- > 0;) {
    const Start* start = &profile.starts[i];
    std::set<Ref>& same_pid = arrivals[start->pid];
    const auto arrival =
        start->loss != Loss::glibc ? same_pid.upper_bound(start->at) : same_pid.end();
    // A program that links the library arrives even without the preload, but its mutexes do not.
    if (arrival == same_pid.end() || start->loss == Loss::preload) {
      unanswered.push_back(start);
    }
    if (arrival != same_pid.end()) {
      same_pid.erase(arrival);
    }
  }
  std::ranges::reverse(unanswered);
  return unanswered;
}

std::vector<Escape> find_escapes(const Profile& profile) {
  std::vector<Escape> escapes;
  std::map<std::pair<std::string, Loss>, std::string> reasons;
  for (const Start* start : unanswered_starts(profile)) {
    if (start->loss == Loss::unnamed) {
      continue;  // It was left out on purpose.
    }
    std::string& reason = reasons[{start->program, start->loss}];
    if (reason.empty()) {
      reason = inert(reason_for(*start));
    }
    escapes.push_back({start->pid, inert(start->program), reason});
  }
  return escapes;
}

std::vector<std::string> describe(const std::vector<Escape>& escapes) {
  std::map<std::pair<std::string, std::string>, std::vector<uint32_t>> pids_by_kind;
  for (const Escape& escape : escapes) {
    pids_by_kind[{escape.program, escape.reason}].push_back(escape.pid);
  }
  std::vector<std::string> lines;
  for (const auto& [kind, pids] : pids_by_kind) {
    std::string which = pids.front() != 0 ? fmt::format(" (pid {})", pids.front()) : "";
    if (pids.size() > 1) {
      which = fmt::format(" ({} processes)", pids.size());
    }
    lines.push_back(fmt::format("'{}'{}: {}", kind.first, which, kind.second));
  }
  return lines;
}

}  // namespace mw::profile
