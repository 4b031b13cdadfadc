// The ways to print a profile.
#pragma once

#include <ostream>

#include "tools/markword/profile/balance.hpp"
#include "tools/markword/profile/classes.hpp"
#include "tools/markword/profile/escapes.hpp"
#include "tools/markword/report.hpp"

namespace mw::profile {

struct Report {
  const Profile& profile;
  const Summary& summary;
  const Purposes& purposes;
  const Balance& balance;
  const std::vector<Escape>& escapes;
  Names& names;
  const ReportOptions& options;

  [[nodiscard]] uint32_t pid_of(Ref process) const { return profile.processes.at(process).pid; }

  [[nodiscard]] std::string_view kind_of(const LockEntry& lock, Role role) const {
    return purposes.kind_of(lock, role);
  }

  [[nodiscard]] Classes classes() const { return {summary, purposes, names}; }

  // Nanoseconds since the recording started.
  [[nodiscard]] uint64_t elapsed(uint64_t time_ns) const {
    return time_ns - std::min(time_ns, profile.header.start_ns);
  }

  // The first few of a ranked list: as many as were asked for, or as suit the format. 0 is all.
  template <class T>
  [[nodiscard]] std::span<const T> top(const std::vector<T>& ranked, std::optional<size_t> asked,
                                       size_t in_text) const {
    const size_t limit = asked.value_or(options.format == ReportFormat::text ? in_text : 0);
    return std::span(ranked).first(limit == 0 ? ranked.size() : std::min(limit, ranked.size()));
  }
  [[nodiscard]] std::span<const LockSummary> top(const std::vector<LockSummary>& locks) const {
    return top(locks, options.locks, kLocksInText);
  }
  [[nodiscard]] std::span<const LockClass> top(const std::vector<LockClass>& classes) const {
    return top(classes, options.locks, kLocksInText);
  }
  [[nodiscard]] std::span<const CallSite> top(const std::vector<CallSite>& sites) const {
    return top(sites, options.sites, kSitesInText);
  }

  [[nodiscard]] std::vector<CallSite> call_sites(const Totals& totals) const {
    const size_t depth =
        options.depth.value_or(options.format == ReportFormat::text ? kDepthInText : 0);
    return names.call_sites(totals, depth == 0 ? SIZE_MAX : depth);
  }
};

void write_text(const Report& report, std::ostream& out);
void write_json(const Report& report, std::ostream& out);
void write_folded(const Report& report, std::ostream& out);
void write_pprof(const Report& report, std::ostream& out);
void write_trace(const Report& report, std::ostream& out);

}  // namespace mw::profile
