#include "tools/markword/profile/balance.hpp"

#include <fmt/format.h>

#include "tools/markword/profile/units.hpp"

namespace mw::profile {

Balance::Balance(const Profile& profile) : is_of_first_release(profile.header.version == 1) {
  for (const auto& [ref, thread] : profile.threads) {
    if (!thread.schedule) {
      ++threads_without_figures;
      continue;
    }
    threads.push_back({&thread, *thread.schedule});
    for (const auto part : {&Schedule::watched_ns, &Schedule::running_ns, &Schedule::runnable_ns,
                            &Schedule::blocked_ns, &Schedule::explained_ns}) {
      total.*part += *thread.schedule.*part;
    }
  }
  std::ranges::stable_sort(threads, std::greater(),
                           [](const Account& account) { return unexplained_ns(account.time); });
}

std::string Balance::verdict() const {
  if (!are_known()) {
    return fmt::format("How much other blocking there was is not known: {}.",
                       is_of_first_release
                           ? "markword 1.0 did not record the kernel's figures"
                           : "the profile has none of the kernel's figures for its threads");
  }
  std::string text =
      fmt::format("Threads were blocked for {}, of which recorded waits do not explain {} ({})",
                  duration(total.blocked_ns), duration(unexplained_ns(total)),
                  percent(static_cast<double>(unexplained_ns(total)), total.blocked_ns));
  if (threads_without_figures > 0) {
    text += fmt::format("; the kernel's figures are missing for {}",
                        counted(threads_without_figures, "thread"));
  }
  return text + '.';
}

}  // namespace mw::profile
