// markword report
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/markword/profile/escapes.hpp"

namespace mw {

inline constexpr const char* kDefaultProfile = "markword.profile";

// The other formats are for programs, and hold everything unless limits are given.
inline constexpr size_t kLocksInText = 10;
inline constexpr size_t kSitesInText = 3;
inline constexpr size_t kDepthInText = 3;

enum class ReportFormat : uint8_t { text, json, folded, trace, pprof };

struct ReportOptions {
  std::string input = kDefaultProfile;
  std::string output;  // Empty or "-" for stdout.
  ReportFormat format = ReportFormat::text;
  double last = 0;  // In seconds, or 0 for the whole recording.
  std::optional<size_t> locks;
  std::optional<size_t> sites;
  std::optional<size_t> depth;
  profile::Role stacks =
      profile::Role::waiter;  // Whose stacks are folded, or shown first by pprof.
  std::vector<std::string> debug_dirs;
};

int report(const ReportOptions& options);

// Says on stderr what a profile had no room for, if anything.
void warn_of(const profile::Dropped& dropped);

// Says on stderr which programs are not in a profile, if any.
void warn_of(const std::vector<profile::Escape>& escapes);

}  // namespace mw
