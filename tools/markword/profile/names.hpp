// Turns a profile's addresses into names, from the files that were recorded. A module that is
// gone or has changed gets one warning on stderr, and its addresses stay offsets.
#pragma once

#include <optional>

#include "tools/markword/profile/summary.hpp"
#include "tools/markword/symbols.hpp"

namespace mw::profile {

// The stacks that agree in their innermost frames.
struct CallSite {
  std::vector<Frame> frames;  // Empty if the stack is unknown.
  double ns = 0;
};

class Names {
 public:
  Names(const Profile& profile, std::vector<std::string> debug_dirs)
      : profile_(profile), debug_dirs_(std::move(debug_dirs)) {}

  // From the program's own call outwards. Empty for no stack.
  std::vector<Frame> stack(Ref stack);

  // The costliest first.
  std::vector<CallSite> call_sites(const Totals& totals, size_t depth);

  // A lock outside every module is named with the innermost frame of `user`.
  std::string lock(const LockEntry& lock, std::span<const Frame> user);

  // The same, with the call site that waited longest.
  std::string lock(const LockSummary& summary);

 private:
  const std::vector<Frame>& frames_at(Place place);
  const std::optional<Symbolizer>& symbols_of(Ref module);
  [[nodiscard]] Symbolizer open(const Module& module) const;
  [[nodiscard]] Frame bare_frame(Place place) const;

  const Profile& profile_;
  std::vector<std::string> debug_dirs_;
  // By path and build id: each process that was started has its own entries of the modules.
  std::map<std::pair<std::string, std::string>, std::optional<Symbolizer>> symbols_;
  std::map<std::pair<Ref, uint32_t>, std::vector<Frame>> frames_;
};

std::string_view name_of(LockType type);

}  // namespace mw::profile
