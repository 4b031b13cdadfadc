// The dump for programs.
#include <iostream>

#include "tools/markword/dump/findings.hpp"
#include "tools/markword/json_writer.hpp"
#include "tools/markword/profile/names.hpp"

namespace mw::dump {
namespace {

constexpr int kDumpVersion = 1;

class DumpWriter : JsonWriter {
 public:
  explicit DumpWriter(Findings& findings)
      : JsonWriter(std::cout), findings_(findings), snapshot_(findings.snapshot()) {}

  void write() {
    document([&] {
      members({{"version", kDumpVersion},
               {"pid", snapshot_.pid},
               {"name", snapshot_.name},
               {"verdict", findings_.verdict()},
               {"unfollowed_waits",
                findings_.foreign_waits() + findings_.waits_behind_unnamed_readers()}});
      nest("runtime", "{}", [&] { write_runtime(); });
      objects("threads", findings_.threads(), [&](pid_t id) { write_thread(id); });
      objects("deadlocks", findings_.deadlocks(),
              [&](const Deadlock& deadlock) { write_deadlock(deadlock); });
    });
  }

 private:
  void write_runtime() {
    members(
        {{"version", fmt::format("{}.{}.{}", MW_VERSION_MAJOR, MW_VERSION_MINOR, MW_VERSION_PATCH)},
         {"preloaded", snapshot_.preloaded},
         {"left_to_glibc", or_null(snapshot_.obstacle.value_or(""))}});
    nest("options", "{}", [&] {
      for (const auto& [name, value] : findings_.options()) {
        members({{name.c_str(), value}});
      }
    });
    nest("counters", "{}", [&] {
      for (size_t i = 0; i < kCounterNames.size(); ++i) {
        members({{std::string(kCounterNames[i]).c_str(), snapshot_.counters[i]}});
      }
    });
  }

  void write_identity(pid_t id) {
    const LiveThread* live = findings_.live(id);
    members({{"tid", live != nullptr ? live->tid : -id},
             {"name", live != nullptr ? Json(live->name) : Json()},
             {"exited", live == nullptr}});
  }

  void write_lock(std::string_view type, uintptr_t word) {
    const uintptr_t address = snapshot_.graph.known_as(word);
    nest("lock", "{}", [&] {
      members({{"name", or_null(findings_.name_at(address))},
               {"type", type},
               {"address", address != 0 ? Json(hex(address)) : Json()}});
    });
  }

  void write_wait(const Wait& wait, const Group& behind) {
    constexpr std::array kKinds{
        "enter", "read", "read_after_writers", "write", "signal", "notify", "join", "foreign"};
    nest("wait", "{}", [&] {
      members({{"kind", kKinds.at(static_cast<size_t>(wait.kind))}});
      if (wait.kind == WaitKind::join) {
        members({{"lock", Json()}});
      } else {
        write_lock(type_of(wait), wait.word);
      }
      objects("behind", std::span(behind).first(std::min(behind.size(), Findings::kMostNamed)),
              [&](pid_t id) { write_identity(id); });
      members({{"behind_count", behind.size()},
               {"unnamed_readers", findings_.unnamed_readers(wait)},
               {"doubtful", findings_.has_doubtful_holder(wait)},
               {"remark", or_null(wait.remark)}});
    });
  }

  void write_thread(pid_t id) {
    write_identity(id);
    const ThreadState& thread = findings_.state_of(id);
    if (thread.wait) {
      write_wait(*thread.wait, findings_.behind(*thread.wait));
    } else {
      members({{"wait", Json()}});
    }
    objects("holds", thread.held, [&](uintptr_t word) {
      const LockState& lock = snapshot_.graph.locks.at(word);
      const Hold hold = lock.holders.at(id);
      write_lock(profile::name_of(lock.type), word);
      members({{"state", name_of(hold.kind)},
               {"entries", hold.entries},
               {"doubtful", hold.is_doubtful}});
    });
    const LiveThread* live = findings_.live(id);
    members({{"unlisted_holds", std::max<int64_t>(thread.unlisted_holds, 0)},
             {"stopped", live != nullptr && live->was_stopped},
             {"stack_truncated", live != nullptr && live->stack.truncated}});
    objects("stack", live != nullptr ? findings_.stack_of(*live) : std::vector<Frame>(),
            [&](const Frame& frame) { members(frame); });
  }

  void write_deadlock(const Deadlock& deadlock) {
    members({{"doubtful", findings_.is_doubtful(deadlock)}});
    nest("threads", "[]", [&] {
      findings_.for_each_link(deadlock, [&](pid_t id, const Wait& wait, const Group& behind) {
        nest(nullptr, "{}", [&] {
          write_identity(id);
          write_wait(wait, behind);
        });
      });
    });
  }

  Findings& findings_;
  const Snapshot& snapshot_;
};

}  // namespace

void print_json(Findings& findings) { DumpWriter(findings).write(); }

}  // namespace mw::dump
