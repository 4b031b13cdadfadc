#include <fmt/format.h>

#include <algorithm>

#include "tools/markword/dump/snapshot.hpp"
#include "tools/markword/preload.hpp"

namespace mw::dump {
namespace {

std::string counted(int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

std::string_view verb(BlockKind kind) {
  switch (kind) {
    case BlockKind::read_lock:
      return "waits to read";
    case BlockKind::write_lock:
      return "waits to write";
    case BlockKind::condition_wait:
      return "waits for a signal on";
    case BlockKind::monitor_wait:
      return "waits for a notify on";
    default:
      return "waits for";
  }
}

std::string manner(Hold hold) {
  constexpr std::array kNames{"biased", "thin", "inflated", "for reading", "for writing"};
  const std::string name = kNames.at(static_cast<size_t>(hold.kind));
  return hold.entries == 1 ? name : fmt::format("{}, entered {} times", name, hold.entries);
}

class Printer {
 public:
  Printer(const Snapshot& snapshot, const Process& process, const Symbolizer& symbols)
      : snapshot_(snapshot), graph_(snapshot.graph), process_(process), symbols_(symbols) {
    for (const auto& [tid, thread] : graph_.threads) {
      if (thread.wait) {
        wanted_as_[thread.wait->word] = thread.wait->kind;
      }
    }
  }

  void print_all() {
    const std::vector<Cycle> deadlocks = find_deadlocks(graph_);
    fmt::print("Process {} \"{}\", markword {}.{}.{} {}: {}, {}\n", process_.pid(),
               thread_name(process_.pid()), MW_VERSION_MAJOR, MW_VERSION_MINOR, MW_VERSION_PATCH,
               snapshot_.preloaded ? "preloaded" : "linked",
               counted(std::ssize(snapshot_.threads), "thread"),
               deadlocks.empty() ? "no deadlock" : counted(std::ssize(deadlocks), "deadlock"));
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
    for (const Cycle& cycle : deadlocks) {
      print_deadlock(cycle);
    }
    if (std::ranges::any_of(graph_.locks,
                            [](const auto& lock) { return lock.second.unnamed_readers > 0; })) {
      fmt::print(
          "\nA deadlock through an unnamed reader cannot be seen. "
          "With --bias-after=0, more readers have names.\n");
    }
  }

 private:
  [[nodiscard]] std::string thread_label(pid_t id) const {
    const auto live = snapshot_.threads.find(id);
    return live != snapshot_.threads.end()
               ? fmt::format("{} \"{}\"", live->second.tid, live->second.name)
               : fmt::format("{} (exited)", id);
  }

  [[nodiscard]] std::string object_label(std::string_view type, uintptr_t address) const {
    const std::optional<std::string> name = symbols_.object_at(address);
    return name ? fmt::format("{} {} ({:#x})", type, *name, address)
                : fmt::format("{} {:#x}", type, address);
  }

  [[nodiscard]] std::string lock_label(uintptr_t word, BlockKind wanted_as) const {
    switch (wanted_as) {
      case BlockKind::enter_mutex:
        return object_label("mutex", word);
      case BlockKind::read_lock:
      case BlockKind::write_lock:
        return object_label("rwlock", word);
      case BlockKind::condition_wait:
        return object_label("condition", word);
      default:
        return object_label("monitor", word);
    }
  }

  [[nodiscard]] std::string held_label(uintptr_t word, Hold hold) const {
    if (const auto wanted = wanted_as_.find(word); wanted != wanted_as_.end()) {
      return lock_label(word, wanted->second);
    }
    return lock_label(word, hold.is_mutex                    ? BlockKind::enter_mutex
                            : hold.kind == HoldKind::reading ? BlockKind::read_lock
                                                             : BlockKind::enter_monitor);
  }

  // "waits for mutex m (0x4040), held by 12 "worker""
  [[nodiscard]] std::string wait_text(const Wait& wait, const std::set<pid_t>& behind) const {
    static const LockState kUnheld;
    const auto found = graph_.locks.find(wait.word);
    const LockState& lock = found != graph_.locks.end() ? found->second : kUnheld;
    std::vector<std::string> others;
    others.reserve(behind.size() + 1);
    for (const pid_t tid : behind) {
      others.push_back(thread_label(tid));
    }
    const bool are_holders = behind.empty() || lock.holders.contains(*behind.begin());
    if (are_holders && lock.unnamed_readers > 0) {
      others.push_back(counted(lock.unnamed_readers, "unnamed reader"));
    }
    return fmt::format("{} {}{}{}", verb(wait.kind), lock_label(wait.word, wait.kind),
                       others.empty() ? ""
                       : are_holders  ? ", held by "
                                      : ", behind writer ",
                       fmt::join(others, " and "));
  }

  void print_settings() const {
    fmt::print("Options: ");
    for (size_t i = 0; i < kOptions.size(); ++i) {
      fmt::print(" {}={}", kOptions[i].name,
                 option_text(static_cast<Option>(i), snapshot_.options[i]));
    }
    fmt::print("\nCounters:");
    for (size_t i = 0; i < kCounterNames.size(); ++i) {
      fmt::print(" {}={}", kCounterNames[i], snapshot_.counters[i]);
    }
    fmt::print("\n");
    if (snapshot_.preloaded) {
      fmt::print(
          "A held mutex is listed only if a thread waits for it, or it is a named variable.\n");
    }
  }

  void print_locks(pid_t tid) const {
    fmt::print("\nThread {}\n", thread_label(tid));
    const auto found = graph_.threads.find(tid);
    if (found == graph_.threads.end()) {
      return;
    }
    const ThreadState& thread = found->second;
    if (thread.wait) {
      fmt::print("  {}\n", wait_text(*thread.wait, thread.wait->behind));
    }
    for (const uintptr_t word : thread.held) {
      const Hold hold = graph_.locks.at(word).holders.at(tid);
      fmt::print("  holds {}, {}\n", held_label(word, hold), manner(hold));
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

  void print_deadlock(const Cycle& cycle) {
    fmt::print("\nDeadlock of {}\n", counted(std::ssize(cycle), "thread"));
    for (size_t i = 0; i < cycle.size(); ++i) {
      fmt::print("  {} {}\n", thread_label(cycle[i]),
                 wait_text(*graph_.threads.at(cycle[i]).wait, {cycle[(i + 1) % cycle.size()]}));
      const std::vector<Frame> frames = frames_of(snapshot_.threads.at(cycle[i]).stack);
      if (!frames.empty()) {
        fmt::print("    at {}\n", describe(without_lock_wrappers(frames).front()));
      }
    }
  }

  const Snapshot& snapshot_;
  const LockGraph& graph_;
  const Process& process_;
  const Symbolizer& symbols_;
  std::map<uintptr_t, BlockKind> wanted_as_;
  std::map<uint64_t, std::vector<Frame>> frames_at_;
};

}  // namespace

void print(const Snapshot& snapshot, const Process& process, const Symbolizer& symbols) {
  Printer(snapshot, process, symbols).print_all();
}

}  // namespace mw::dump
