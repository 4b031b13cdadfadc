#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tools/markword/dump/deadlocks.hpp"
#include "tools/markword/dump/snapshot.hpp"
#include "tools/markword/preload.hpp"

namespace mw::dump {
namespace {

std::string counted(int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

// Each thread has its own paragraph, so a wait need not name all that it is behind.
constexpr size_t kMostNamed = 4;

std::string manner(Hold hold) {
  constexpr std::array kNames{"biased",        "thin",        "inflated",
                              "left to glibc", "for reading", "for writing"};
  const std::string name = kNames.at(static_cast<size_t>(hold.kind));
  return hold.entries == 1 ? name : fmt::format("{}, entered {} times", name, hold.entries);
}

class Printer {
 public:
  Printer(const Snapshot& snapshot, const Symbolizer& symbols)
      : snapshot_(snapshot), graph_(snapshot.graph), symbols_(symbols) {
    for (const auto& [tid, thread] : graph_.threads) {
      if (thread.wait) {
        on_futexes_ += thread.wait->kind == WaitKind::futex ? 1 : 0;
        behind_unnamed_readers_ += is_behind_unnamed_readers(*thread.wait) ? 1 : 0;
      }
    }
  }

  void print_all(pid_t pid) {
    const std::vector<Deadlock> deadlocks = find_deadlocks(graph_);
    fmt::print("Process {} \"{}\", markword {}.{}.{} {}: {}, {}\n", pid, snapshot_.name,
               MW_VERSION_MAJOR, MW_VERSION_MINOR, MW_VERSION_PATCH,
               snapshot_.preloaded ? "preloaded" : "linked",
               counted(std::ssize(snapshot_.threads), "thread"), verdict(deadlocks));
    print_settings();
    for (const auto& [tid, thread] : snapshot_.threads) {
      print_locks(tid);
      print_stack(thread);
    }
    for (const auto& [tid, thread] : graph_.threads) {
      if (!snapshot_.threads.contains(tid) && !thread.held.empty()) {
        print_locks(tid);
      }
    }
    for (const Deadlock& deadlock : deadlocks) {
      print_deadlock(deadlock);
    }
    if (on_futexes_ > 0) {
      fmt::print(
          "\nA deadlock through a futex cannot be seen. It may be a semaphore, a barrier, one of\n"
          "libc's inner locks or one of the program's own: the thread's stack tells which.\n");
    }
    if (behind_unnamed_readers_ > 0) {
      fmt::print("\nA deadlock through an unnamed reader cannot be seen.{}\n",
                 snapshot_.obstacle ? "" : " With --bias-after=0, more readers have names.");
    }
  }

 private:
  [[nodiscard]] bool is_behind_unnamed_readers(const Wait& wait) const {
    return wait.kind == WaitKind::write && graph_.locks.at(wait.word).unnamed_readers > 0;
  }

  // Such a lock has one holder.
  [[nodiscard]] bool has_doubtful_holder(const Wait& wait) const {
    const auto lock = graph_.locks.find(wait.word);
    return lock != graph_.locks.end() && !lock->second.holders.empty() &&
           lock->second.holders.begin()->second.is_doubtful;
  }

  [[nodiscard]] const Wait& wait_of(pid_t tid) const { return graph_.threads.at(tid).wait.value(); }

  [[nodiscard]] bool is_doubtful(const Deadlock& deadlock) const {
    return std::ranges::any_of(deadlock,
                               [&](pid_t tid) { return has_doubtful_holder(wait_of(tid)); });
  }

  // "no deadlock" only if it is known what every waiting thread is behind.
  [[nodiscard]] std::string verdict(const std::vector<Deadlock>& deadlocks) const {
    const int64_t doubtful =
        std::ranges::count_if(deadlocks, [&](const Deadlock& one) { return is_doubtful(one); });
    std::vector<std::string> parts;
    const auto add = [&](int64_t number, std::string_view noun, std::string_view rest = {}) {
      if (number > 0) {
        parts.push_back(counted(number, noun).append(rest));
      }
    };
    add(std::ssize(deadlocks) - doubtful, "deadlock");
    add(doubtful, "possible deadlock");
    add(on_futexes_ + behind_unnamed_readers_, "wait", " that cannot be followed");
    return parts.empty() ? "no deadlock" : fmt::format("{}", fmt::join(parts, ", "));
  }

  [[nodiscard]] std::string thread_label(pid_t id) const {
    const auto live = snapshot_.threads.find(id);
    return live != snapshot_.threads.end()
               ? fmt::format("{} \"{}\"", live->second.tid, live->second.name)
               : fmt::format("{} (exited)", -id);
  }

  std::string object_label(std::string_view type, uintptr_t address) {
    const auto [known, is_new] = objects_.try_emplace(address);
    if (is_new) {
      const std::optional<std::string> name = symbols_.object_at(address);
      known->second =
          name ? fmt::format("{} ({:#x})", *name, address) : fmt::format("{:#x}", address);
    }
    return fmt::format("{} {}", type, known->second);
  }

  std::string lock_label(uintptr_t word) {
    const LockType type = graph_.locks.at(word).type;
    return object_label(type == LockType::mutex    ? "mutex"
                        : type == LockType::rwlock ? "rwlock"
                                                   : "monitor",
                        word);
  }

  // "12 "ann" and 13 "bob" and 2 unnamed readers"
  [[nodiscard]] std::string group_label(const Group& group, int32_t unnamed_readers) const {
    std::vector<std::string> parts;
    for (const pid_t tid : std::span(group).first(std::min(group.size(), kMostNamed))) {
      parts.push_back(thread_label(tid));
    }
    if (group.size() > kMostNamed) {
      parts.push_back(fmt::format("{} more", group.size() - kMostNamed));
    }
    if (unnamed_readers > 0) {
      parts.push_back(counted(unnamed_readers, "unnamed reader"));
    }
    return fmt::format("{}", fmt::join(parts, " and "));
  }

  // "mutex m (0x4040), held by 12 "worker""
  std::string held_lock_label(const Wait& wait, const Group& holders) {
    std::string lock = lock_label(wait.word);
    const std::string others = group_label(
        holders, is_behind_unnamed_readers(wait) ? graph_.locks.at(wait.word).unnamed_readers : 0);
    if (others.empty()) {
      return lock;
    }
    if (has_doubtful_holder(wait)) {
      return fmt::format("{}, held either by {} or by an exited thread with that id", lock, others);
    }
    return fmt::format("{}, {} {}", lock,
                       wait.kind == WaitKind::read_after_writers ? "behind writer" : "held by",
                       others);
  }

  std::string wait_text(const Wait& wait, const Group& behind) {
    switch (wait.kind) {
      case WaitKind::read:
      case WaitKind::read_after_writers:
        return "waits to read " + held_lock_label(wait, behind);
      case WaitKind::write:
        return "waits to write " + held_lock_label(wait, behind);
      case WaitKind::signal:
        return "waits for a signal on " + object_label("condition", wait.word);
      case WaitKind::notify:
        return "waits for a notify on " + held_lock_label(wait, behind);
      case WaitKind::join:
        return "waits to join " + group_label(behind, 0);
      case WaitKind::futex:
        return "waits on " + object_label("futex", wait.word) + ", for whom is not known";
      default:
        return "waits for " + held_lock_label(wait, behind);
    }
  }

  void print_settings() const {
    fmt::print("Options: ");
    for (size_t i = 0; i < kOptions.size(); ++i) {
      const auto option = static_cast<Option>(i);
      const bool is_list = option == Option::only && snapshot_.options[i] == kSomePrograms;
      fmt::print(" {}={}", kOptions[i].name,
                 is_list ? snapshot_.only : option_text(option, snapshot_.options[i]));
    }
    fmt::print("\nCounters:");
    for (size_t i = 0; i < kCounterNames.size(); ++i) {
      fmt::print(" {}={}", kCounterNames[i], snapshot_.counters[i]);
    }
    fmt::print("\n");
    if (snapshot_.obstacle) {
      fmt::print("Every pthread lock is left to glibc: {}.\n", *snapshot_.obstacle);
    }
    if (snapshot_.preloaded) {
      fmt::print(
          "A held mutex is listed only if a thread waits for it, or it is a named variable.\n");
    }
  }

  void print_locks(pid_t tid) {
    fmt::print("\nThread {}\n", thread_label(tid));
    const auto found = graph_.threads.find(tid);
    if (found == graph_.threads.end()) {
      return;
    }
    const ThreadState& thread = found->second;
    if (thread.wait) {
      static const Group kNobody;
      const std::optional<size_t> behind = thread.wait->behind;
      fmt::print("  {}\n", wait_text(*thread.wait, behind ? graph_.groups[*behind] : kNobody));
    }
    for (const uintptr_t word : thread.held) {
      const Hold hold = graph_.locks.at(word).holders.at(tid);
      fmt::print("  {} {}, {}\n", hold.is_doubtful ? "may hold" : "holds", lock_label(word),
                 manner(hold));
    }
    if (thread.unlisted_holds > 0) {
      fmt::print("  holds {} that nobody waits for\n", counted(thread.unlisted_holds, "more lock"));
    }
  }

  std::vector<Frame> frames_of(const Stack& stack) {
    std::vector<Frame> frames;
    for (const uint64_t pc : stack.pcs) {
      const auto [known, is_new] = frames_at_.try_emplace(pc);
      if (is_new) {
        known->second = symbols_.frames_at(pc);
      }
      frames.insert(frames.end(), known->second.begin(), known->second.end());
    }
    return frames;
  }

  void print_stack(const LiveThread& thread) {
    const std::vector<Frame> frames = frames_of(thread.stack);
    for (const Frame& frame : without_lock_wrappers(frames)) {
      fmt::print("    at {}\n", describe(frame));
    }
    if (thread.stack.truncated) {
      fmt::print("    (more frames follow)\n");
    } else if (!thread.was_stopped) {
      fmt::print("    (not stopped, so its stack may end early; see --stop-all)\n");
    } else if (frames.empty()) {
      fmt::print("    (its stack cannot be read)\n");
    }
  }

  // Each wait names only the threads that are part of the deadlock.
  void print_deadlock(const Deadlock& deadlock) {
    fmt::print("\n{} of {}\n", is_doubtful(deadlock) ? "Possible deadlock" : "Deadlock",
               counted(std::ssize(deadlock), "thread"));
    const std::set<pid_t> members(deadlock.begin(), deadlock.end());
    std::map<size_t, Group> groups;
    for (const pid_t tid : deadlock) {
      const Wait& wait = wait_of(tid);
      const auto [group, is_new] = groups.try_emplace(wait.behind.value());
      if (is_new) {
        std::ranges::copy_if(graph_.groups[group->first], std::back_inserter(group->second),
                             [&](pid_t other) { return members.contains(other); });
      }
      fmt::print("  {} {}\n", thread_label(tid), wait_text(wait, group->second));
      const std::vector<Frame> frames = frames_of(snapshot_.threads.at(tid).stack);
      if (!frames.empty()) {
        fmt::print("    at {}\n", describe(without_lock_wrappers(frames).front()));
      }
    }
  }

  const Snapshot& snapshot_;
  const LockGraph& graph_;
  const Symbolizer& symbols_;
  int64_t on_futexes_ = 0;
  int64_t behind_unnamed_readers_ = 0;
  std::map<uintptr_t, std::string> objects_;
  std::map<uint64_t, std::vector<Frame>> frames_at_;
};

}  // namespace

void print(const Snapshot& snapshot, pid_t pid, const Symbolizer& symbols) {
  Printer(snapshot, symbols).print_all(pid);
}

}  // namespace mw::dump
