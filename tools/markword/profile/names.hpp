// Turns a profile's addresses into names, from the files that were recorded or their copies. A
// module that is nowhere to be found gets one warning on stderr, and its addresses stay offsets.
#pragma once

#include <optional>

#include "tools/markword/module_files.hpp"
#include "tools/markword/profile/summary.hpp"
#include "tools/markword/symbols.hpp"

namespace mw::profile {

// Frames are many and repeat, so a stack only points to those that Names keeps.
using Stack = std::vector<const Frame*>;

// The stacks that agree in their innermost frames.
struct CallSite {
  Stack frames;  // Empty if the stack is unknown.
  double ns = 0;
  double count = 0;
};

class Names {
 public:
  Names(const Profile& profile, std::vector<std::string> debug_dirs)
      : profile_(profile), debug_dirs_(std::move(debug_dirs)) {}

  // Innermost first. Empty for no stack.
  Stack whole_stack(Ref stack);

  // The same, from the program's own call outwards.
  Stack stack(Ref stack);

  // The costliest first.
  std::vector<CallSite> call_sites(const Totals& totals, size_t depth);

  // A lock outside every module is named with the innermost frame of `user`.
  std::string lock(const LockEntry& lock, const Stack& user);

  // The same, with the call site that waited longest, or else with its origin.
  std::string lock(const LockSummary& summary);

  bool has_symbol(const LockEntry& lock);

 private:
  const std::vector<Frame>& frames_at(CodeAddress place);
  const std::optional<Symbolizer>& symbols_of(Ref module);
  Symbolizer open(const Module& module);
  Symbolizer open_at_own_path(const Module& module);
  [[nodiscard]] Frame bare_frame(CodeAddress place) const;

  const Profile& profile_;
  std::vector<std::string> debug_dirs_;
  FilesByBuildId copies_{debug_dirs_};
  std::map<Ref, std::optional<Symbolizer>> symbols_;
  std::map<std::string, Symbolizer> open_files_;
  std::map<std::pair<Ref, uint32_t>, std::vector<Frame>> frames_;
};

std::string_view name_of(LockType type);

}  // namespace mw::profile
