#include "tools/markword/profile/balance.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "tools/markword/profile/units.hpp"

namespace mw::profile {
namespace {

using TimeByFunction = std::map<std::string, double>;

// Shares out a thread's unexplained blocking as it was seen to sleep. Its recorded waits are all in
// futexes, so it counts there only if it was seen more often than those and chance account for.
TimeByFunction unexplained_sleeps(const Thread& thread, const Schedule& time) {
  constexpr double kDeviations = 4;
  TimeByFunction times;
  double looks = 0;
  for (const auto& [function, count] : thread.sleeps) {
    const bool is_futex = function.find("futex") != std::string::npos;
    times[is_futex ? "futex" : function] += static_cast<double>(count);
    looks += static_cast<double>(count);
  }
  const double explained =
      static_cast<double>(time.explained_ns) / std::max(1.0, static_cast<double>(time.blocked_ns));
  const double chance = kDeviations * std::sqrt(looks * explained * (1 - explained));
  const double surplus = times["futex"] - looks * explained;
  const double unexplained_looks = surplus > chance ? surplus : 0;
  looks += unexplained_looks - std::exchange(times["futex"], unexplained_looks);
  for (auto& [function, ns] : times) {
    ns *= looks > 0 ? static_cast<double>(unexplained_ns(time)) / looks : 0;
  }
  return times;
}

std::vector<Balance::Place> ranked(const TimeByFunction& times) {
  constexpr auto kLongest = static_cast<double>(INT64_MAX);  // A file may claim anything.
  std::vector<Balance::Place> places;
  for (const auto& [function, ns] : times) {
    if (ns >= 1) {
      places.push_back({function, static_cast<uint64_t>(std::min(ns, kLongest))});
    }
  }
  std::ranges::stable_sort(places, std::greater(), &Balance::Place::ns);
  return places;
}

const char* why_without_figures(const Profile& profile) {
  if (profile.header.version == 1) {
    return "markword 1.0 did not record the kernel's figures";
  }
  return profile.is_excerpt ? "the kernel's figures are for the whole recording"
                            : "the profile has none of the kernel's figures for its threads";
}

}  // namespace

Balance::Balance(const Profile& profile) : why_unknown(why_without_figures(profile)) {
  TimeByFunction all_sleeps;
  for (const auto& [ref, thread] : profile.threads) {
    if (!thread.schedule) {
      ++threads_without_figures;
      continue;
    }
    const TimeByFunction sleeps = unexplained_sleeps(thread, *thread.schedule);
    threads.push_back({&thread, *thread.schedule, ranked(sleeps)});
    for (const auto& [function, ns] : sleeps) {
      all_sleeps[function] += ns;
    }
    for (const auto part : {&Schedule::watched_ns, &Schedule::running_ns, &Schedule::runnable_ns,
                            &Schedule::blocked_ns, &Schedule::explained_ns}) {
      total.time.*part += *thread.schedule.*part;
    }
  }
  total.places = ranked(all_sleeps);
  std::ranges::stable_sort(threads, std::greater(),
                           [](const Account& account) { return unexplained_ns(account.time); });
}

std::string Balance::verdict() const {
  if (!are_known()) {
    return fmt::format("How much other blocking there was is not known: {}.", why_unknown);
  }
  const Schedule& time = total.time;
  std::string text =
      fmt::format("Threads were blocked for {}, of which recorded waits do not explain {} ({})",
                  duration(time.blocked_ns), duration(unexplained_ns(time)),
                  percent(static_cast<double>(unexplained_ns(time)), time.blocked_ns));
  if (threads_without_figures > 0) {
    text += fmt::format("; the kernel's figures are missing for {}",
                        counted(threads_without_figures, "thread"));
  }
  return text + '.';
}

}  // namespace mw::profile
