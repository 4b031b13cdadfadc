// The dump for people.
#include <fmt/format.h>

#include <algorithm>

#include "tools/markword/dump/findings.hpp"
#include "tools/markword/profile/names.hpp"

namespace mw::dump {
namespace {

class Printer {
 public:
  explicit Printer(Findings& findings) : findings_(findings), snapshot_(findings.snapshot()) {}

  void print_all() {
    fmt::print("Process {} \"{}\", markword {}.{}.{} {}: {}, {}\n", snapshot_.pid, snapshot_.name,
               MW_VERSION_MAJOR, MW_VERSION_MINOR, MW_VERSION_PATCH,
               snapshot_.preloaded ? "preloaded" : "linked",
               counted(std::ssize(snapshot_.threads), "thread"), findings_.verdict());
    print_settings();
    for (const pid_t id : findings_.threads()) {
      print_locks(id);
      if (const LiveThread* thread = findings_.live(id)) {
        print_stack(*thread);
      }
    }
    for (const Deadlock& deadlock : findings_.deadlocks()) {
      print_deadlock(deadlock);
    }
    if (findings_.foreign_waits() > 0) {
      fmt::print(
          "\nA deadlock through a futex cannot be seen where it is not known for whom a thread\n"
          "waits. The other threads' stacks may tell.\n");
    }
    if (findings_.waits_behind_unnamed_readers() > 0) {
      fmt::print("\nA deadlock through an unnamed reader cannot be seen.{}\n",
                 snapshot_.obstacle ? "" : " With --bias-after=0, more readers have names.");
    }
  }

 private:
  [[nodiscard]] std::string thread_label(pid_t id) const {
    const LiveThread* live = findings_.live(id);
    return live != nullptr ? fmt::format("{} \"{}\"", live->tid, live->name)
                           : fmt::format("{} (exited)", -id);
  }

  std::string object_label(std::string_view type, uintptr_t word) {
    const uintptr_t address = snapshot_.graph.known_as(word);
    type = address != word ? "the monitor of" : type;
    const std::string& name = findings_.name_at(address);
    return address == 0   ? std::string(type)
           : name.empty() ? fmt::format("{} {:#x}", type, address)
                          : fmt::format("{} {} ({:#x})", type, name, address);
  }

  // "12 "ann" and 13 "bob" and 2 unnamed readers"
  [[nodiscard]] std::string group_label(const Group& group, int32_t unnamed_readers) const {
    std::vector<std::string> parts;
    for (const pid_t id : std::span(group).first(std::min(group.size(), Findings::kMostNamed))) {
      parts.push_back(thread_label(id));
    }
    if (group.size() > parts.size()) {
      parts.push_back(fmt::format("{} more", group.size() - parts.size()));
    }
    if (unnamed_readers > 0) {
      parts.push_back(counted(unnamed_readers, "unnamed reader"));
    }
    return fmt::format("{}", fmt::join(parts, " and "));
  }

  // "mutex m (0x4040), held by 12 "worker""
  std::string wanted_label(const Wait& wait, const Group& behind) {
    std::string lock = object_label(type_of(wait), wait.word);
    const std::string others = group_label(behind, findings_.unnamed_readers(wait));
    if (others.empty()) {
      return lock;
    }
    if (findings_.has_doubtful_holder(wait)) {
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
        return "waits to read " + wanted_label(wait, behind);
      case WaitKind::write:
        return "waits to write " + wanted_label(wait, behind);
      case WaitKind::signal:
        return "waits for a signal on " + wanted_label(wait, behind);
      case WaitKind::notify:
        return "waits for a notify on " + wanted_label(wait, behind);
      case WaitKind::join:
        return "waits to join " + group_label(behind, 0);
      case WaitKind::foreign:
        return "waits on " + wanted_label(wait, behind) + ", for whom is not known";
      default:
        return "waits for " + wanted_label(wait, behind);
    }
  }

  void print_settings() const {
    fmt::print("Options: ");
    for (const auto& [name, value] : findings_.options()) {
      fmt::print(" {}={}", name, value);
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

  void print_locks(pid_t id) {
    fmt::print("\nThread {}\n", thread_label(id));
    const ThreadState& thread = findings_.state_of(id);
    if (const std::optional<Wait>& wait = thread.wait) {
      fmt::print("  {}{}{}\n", wait_text(*wait, findings_.behind(*wait)),
                 wait->remark.empty() ? "" : "; ", wait->remark);
    }
    for (const uintptr_t word : thread.held) {
      const LockState& lock = snapshot_.graph.locks.at(word);
      const Hold hold = lock.holders.at(id);
      fmt::print("  {} {}, {}{}\n", hold.is_doubtful ? "may hold" : "holds",
                 object_label(profile::name_of(lock.type), word), name_of(hold.kind),
                 hold.entries == 1 ? "" : fmt::format(", entered {} times", hold.entries));
    }
    if (thread.unlisted_holds > 0) {
      fmt::print("  holds {} that nobody waits for\n", counted(thread.unlisted_holds, "more lock"));
    }
  }

  void print_stack(const LiveThread& thread) {
    const std::vector<Frame> frames = findings_.stack_of(thread);
    for (const Frame& frame : frames) {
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

  void print_deadlock(const Deadlock& deadlock) {
    fmt::print("\n{} of {}\n", findings_.is_doubtful(deadlock) ? "Possible deadlock" : "Deadlock",
               counted(std::ssize(deadlock), "thread"));
    findings_.for_each_link(deadlock, [&](pid_t id, const Wait& wait, const Group& behind) {
      fmt::print("  {} {}\n", thread_label(id), wait_text(wait, behind));
      const std::vector<Frame> frames = findings_.stack_of(*findings_.live(id));
      if (const auto place = std::ranges::find_if_not(frames, is_in_glibc); place != frames.end()) {
        fmt::print("    at {}\n", describe(*place));
      }
    });
  }

  Findings& findings_;
  const Snapshot& snapshot_;
};

}  // namespace

void print_text(Findings& findings) { Printer(findings).print_all(); }

}  // namespace mw::dump
