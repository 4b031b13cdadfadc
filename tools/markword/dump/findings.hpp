// What a snapshot comes to, with names: all that the text and the JSON have in common.
#pragma once

#include "tools/markword/dump/deadlocks.hpp"
#include "tools/markword/dump/snapshot.hpp"

namespace mw::dump {

// "1 thread", "2 threads"
std::string counted(int64_t number, std::string_view noun);

class Findings {
 public:
  // Each thread is listed with what it holds, so a wait need not name all that it is behind.
  static constexpr size_t kMostNamed = 4;

  // The process may have gone on meanwhile.
  Findings(Snapshot taken, const Process& process, const Symbolizer& symbols);

  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  [[nodiscard]] const std::vector<Deadlock>& deadlocks() const { return deadlocks_; }

  // The waits of which it is not known what thread would end them.
  [[nodiscard]] int64_t foreign_waits() const { return foreign_waits_; }
  [[nodiscard]] int64_t waits_behind_unnamed_readers() const { return behind_unnamed_readers_; }

  // "no deadlock" only if there are none of those.
  [[nodiscard]] std::string verdict() const;

  // Names and values.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> options() const;

  // The live ones, and then those that have exited with a lock held.
  [[nodiscard]] std::vector<pid_t> threads() const;
  [[nodiscard]] const LiveThread* live(pid_t id) const;
  [[nodiscard]] const ThreadState& state_of(pid_t id) const;

  [[nodiscard]] const Group& behind(const Wait& wait) const;
  [[nodiscard]] int32_t unnamed_readers(const Wait& wait) const;
  [[nodiscard]] bool has_doubtful_holder(const Wait& wait) const;
  [[nodiscard]] bool is_doubtful(const Deadlock& deadlock) const;

  // For each thread of the deadlock, with those of the others that it is behind.
  void for_each_link(const Deadlock& deadlock,
                     const std::function<void(pid_t, const Wait&, const Group&)>& visit) const;

  // Empty on the heap and on stacks.
  const std::string& name_at(uintptr_t address);

  // From the program's own call outwards.
  std::vector<Frame> stack_of(const LiveThread& thread);

 private:
  std::vector<const Frame*> all_frames_of(const LiveThread& thread);
  void name_mechanisms(const Process& process);

  Snapshot snapshot_;
  const Symbolizer& symbols_;
  std::vector<Deadlock> deadlocks_;
  int64_t foreign_waits_ = 0;
  int64_t behind_unnamed_readers_ = 0;
  std::map<uintptr_t, std::string> objects_;
  std::map<uint64_t, std::vector<Frame>> frames_at_;
};

std::string_view name_of(HoldKind kind);
std::string_view type_of(const Wait& wait);

void print_text(Findings& findings);
void print_json(Findings& findings);

}  // namespace mw::dump
