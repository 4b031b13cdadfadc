#include "tools/markword/dump/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tools/markword/dump/abseil.hpp"
#include "tools/markword/mechanisms.hpp"
#include "tools/markword/preload.hpp"
#include "tools/markword/profile/names.hpp"

namespace mw::dump {

std::string counted(int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

std::string_view name_of(HoldKind kind) {
  constexpr std::array kNames{"biased",      "thin",        "inflated",     "left to glibc",
                              "for reading", "for writing", "in the kernel"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view type_of(const Wait& wait) {
  return wait.mechanism.empty() ? profile::name_of(wait.type) : wait.mechanism;
}

Findings::Findings(Snapshot taken, const Process& process, const Symbolizer& symbols)
    : snapshot_(std::move(taken)), symbols_(symbols), deadlocks_(find_deadlocks(snapshot_.graph)) {
  name_mechanisms(process);
  for (const auto& [id, thread] : snapshot_.graph.threads) {
    if (thread.wait) {
      foreign_waits_ += thread.wait->kind == WaitKind::foreign ? 1 : 0;
      behind_unnamed_readers_ += unnamed_readers(*thread.wait) > 0 ? 1 : 0;
    }
  }
}

// Whose a bare futex is takes the debug information, which is too slow to read during the pause.
void Findings::name_mechanisms(const Process& process) {
  AbseilMutexes abseil(process);
  for (auto& [id, thread] : snapshot_.graph.threads) {
    std::optional<Wait>& wait = thread.wait;
    if (!wait || wait->kind != WaitKind::foreign || type_of(*wait) != "futex") {
      continue;
    }
    if (const auto mechanism = mechanism_in(all_frames_of(*live(id)))) {
      wait->mechanism = mechanism->name;
      wait->kind = mechanism->purpose == Purpose::idle ? WaitKind::signal : wait->kind;
    }
    if (wait->mechanism.starts_with("absl::") && wait->mechanism != "absl::SpinLock") {
      wait->word = abseil.wanted_by(*live(id)->call);
    }
  }
}

std::string Findings::verdict() const {
  const int64_t doubtful =
      std::ranges::count_if(deadlocks_, [&](const Deadlock& one) { return is_doubtful(one); });
  std::vector<std::string> parts;
  const auto add = [&](int64_t number, std::string_view noun, std::string_view rest = {}) {
    if (number > 0) {
      parts.push_back(counted(number, noun).append(rest));
    }
  };
  add(std::ssize(deadlocks_) - doubtful, "deadlock");
  add(doubtful, "possible deadlock");
  add(foreign_waits_ + behind_unnamed_readers_, "wait", " that cannot be followed");
  return parts.empty() ? "no deadlock" : fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::pair<std::string, std::string>> Findings::options() const {
  std::vector<std::pair<std::string, std::string>> settings;
  for (size_t i = 0; i < kOptions.size(); ++i) {
    const auto option = static_cast<Option>(i);
    const int32_t value = snapshot_.options[i];
    const bool is_list = option == Option::only && value == kSomePrograms;
    settings.emplace_back(kOptions[i].name, is_list ? snapshot_.only : option_text(option, value));
  }
  return settings;
}

std::vector<pid_t> Findings::threads() const {
  std::vector<pid_t> ids;
  for (const auto& [id, thread] : snapshot_.threads) {
    ids.push_back(id);
  }
  for (const auto& [id, thread] : snapshot_.graph.threads) {
    if (live(id) == nullptr && !thread.held.empty()) {
      ids.push_back(id);
    }
  }
  return ids;
}

const LiveThread* Findings::live(pid_t id) const {
  const auto found = snapshot_.threads.find(id);
  return found != snapshot_.threads.end() ? &found->second : nullptr;
}

const ThreadState& Findings::state_of(pid_t id) const {
  static const ThreadState kBlank;
  const auto found = snapshot_.graph.threads.find(id);
  return found != snapshot_.graph.threads.end() ? found->second : kBlank;
}

const Group& Findings::behind(const Wait& wait) const {
  static const Group kNobody;
  return wait.behind ? snapshot_.graph.groups[*wait.behind] : kNobody;
}

int32_t Findings::unnamed_readers(const Wait& wait) const {
  return wait.kind == WaitKind::write ? snapshot_.graph.locks.at(wait.word).unnamed_readers : 0;
}

// Such a lock has one holder.
bool Findings::has_doubtful_holder(const Wait& wait) const {
  const auto lock = snapshot_.graph.locks.find(wait.word);
  return lock != snapshot_.graph.locks.end() && !lock->second.holders.empty() &&
         lock->second.holders.begin()->second.is_doubtful;
}

bool Findings::is_doubtful(const Deadlock& deadlock) const {
  return std::ranges::any_of(
      deadlock, [&](pid_t id) { return has_doubtful_holder(state_of(id).wait.value()); });
}

void Findings::for_each_link(
    const Deadlock& deadlock,
    const std::function<void(pid_t, const Wait&, const Group&)>& visit) const {
  const std::set<pid_t> members(deadlock.begin(), deadlock.end());
  std::map<size_t, Group> groups;
  for (const pid_t id : deadlock) {
    const Wait& wait = state_of(id).wait.value();
    const auto [group, is_new] = groups.try_emplace(wait.behind.value());
    if (is_new) {
      std::ranges::copy_if(behind(wait), std::back_inserter(group->second),
                           [&](pid_t other) { return members.contains(other); });
    }
    visit(id, wait, group->second);
  }
}

const std::string& Findings::name_at(uintptr_t address) {
  const auto [known, is_new] = objects_.try_emplace(address);
  if (is_new) {
    known->second = symbols_.object_at(address).value_or("");
  }
  return known->second;
}

std::vector<const Frame*> Findings::all_frames_of(const LiveThread& thread) {
  std::vector<const Frame*> frames;
  for (const uint64_t pc : thread.stack.pcs) {
    const auto [known, is_new] = frames_at_.try_emplace(pc);
    if (is_new) {
      known->second = symbols_.frames_at(pc);
    }
    for (const Frame& frame : known->second) {
      frames.push_back(&frame);
    }
  }
  return frames;
}

std::vector<Frame> Findings::stack_of(const LiveThread& thread) {
  std::vector<Frame> frames;
  for (const Frame* frame : all_frames_of(thread)) {
    frames.push_back(*frame);
  }
  frames.erase(frames.begin(), frames.end() - std::ssize(without_lock_wrappers(frames)));
  return frames;
}

}  // namespace mw::dump
