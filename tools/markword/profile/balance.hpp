// Sets the waits of a profile against all the blocking that the kernel has counted.
#pragma once

#include "tools/markword/profile/reader.hpp"

namespace mw::profile {

inline uint64_t unexplained_ns(const Schedule& time) { return time.blocked_ns - time.explained_ns; }

struct Balance {
  explicit Balance(const Profile& profile);

  [[nodiscard]] bool are_known() const { return !threads.empty(); }

  // One sentence: how much blocking is not explained, or why that is not known.
  [[nodiscard]] std::string verdict() const;

  // An estimate of the unexplained blocking in one function of the kernel.
  struct Place {
    std::string function;
    uint64_t ns;
  };

  struct Account {
    const Thread* thread = nullptr;  // Null in the total.
    Schedule time{};
    std::vector<Place> places{};  // The longest comes first.
  };

  Account total;
  std::vector<Account> threads;  // The most unexplained blocking comes first.
  size_t threads_without_figures = 0;
  const char* why_unknown;
};

}  // namespace mw::profile
