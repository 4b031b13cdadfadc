// A finding with names for its addresses. Every string is inert.
#pragma once

#include "tools/markword/check/finding.hpp"
#include "tools/markword/profile/names.hpp"
#include "tools/markword/profile/recording.hpp"

namespace mw::checker {

using profile::Stack;

struct NamedLock {
  std::string name;  // "table+0x28", or "0x5591c2a0 (first used in main (bank.c:12))".
  std::string stem;  // A global's name without its offset. Empty for any other lock.
  std::string_view type;
  uint64_t address;
  uint64_t key;
  Stack first_use;
};

struct NamedUse {
  std::optional<NamedLock> lock;
  bool shared;
  Stack stack;
};

struct NamedThread {
  uint32_t tid;
  std::string name;
  uint32_t pid;
  std::string program;
};

struct NamedPart {
  NamedThread thread;
  NamedUse held;
  Action action;
  NamedUse call;
  uint32_t joined;  // A tid.
};

struct Description {
  Kind kind;
  std::vector<NamedPart> parts;

  // Each once, in the order of the parts.
  [[nodiscard]] std::vector<const NamedLock*> locks() const;

  // Two findings that have one of these in common are the same fault: they are on the same locks,
  // or in the same code on locks of the same sort.
  [[nodiscard]] std::vector<std::string> signatures() const;
};

class Describer {
 public:
  Describer(const profile::Recording& recording, std::vector<std::string> debug_dirs)
      : recording_(recording), names_(profile_, std::move(debug_dirs)) {}

  Description describe(const Finding& finding);
  Stack stack(Ref stack);

  // As it is now.
  const profile::Profile& read_profile();

 private:
  NamedUse describe(const Use& use);
  bool has_module(Ref module);

  const profile::Recording& recording_;
  profile::Profile profile_;
  profile::Names names_;
};

}  // namespace mw::checker
