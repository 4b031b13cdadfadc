// A profile, checked and in memory. Every reference in it is good, or 0 where that is allowed.
// Modules that are the same file have one reference.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "lib/observe/profile/format.hpp"

namespace mw::profile {

// The entries of one kind, in the order of the file. It takes half the memory of a map.
template <class Entry>
class Entries {
 public:
  void add(Ref ref, Entry entry) { rows_.emplace_back(ref, std::move(entry)); }

  template <class Test>
  void erase_if(Test test) {
    std::erase_if(rows_, [&](const auto& row) { return test(row.second); });
  }

  [[nodiscard]] bool contains(Ref ref) const { return find(ref) != end(); }
  [[nodiscard]] const Entry& at(Ref ref) const { return rows_.at(find(ref) - begin()).second; }
  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }
  [[nodiscard]] auto begin() { return rows_.begin(); }
  [[nodiscard]] auto end() { return rows_.end(); }

 private:
  [[nodiscard]] auto find(Ref ref) const {
    const auto row = std::ranges::lower_bound(rows_, ref, {}, &std::pair<Ref, Entry>::first);
    return row != end() && row->first == ref ? row : end();
  }

  std::vector<std::pair<Ref, Entry>> rows_;
};

inline void add(Sums& sums, const Sums& more) {
  sums = {sums.count + more.count, sums.total_ns + more.total_ns,
          std::max(sums.max_ns, more.max_ns)};
}

// A LaunchEntry that did not fail.
struct Start {
  Ref at;
  uint32_t pid;
  Loss loss;
  std::string program;  // Raw.
};

struct Process {
  uint32_t pid;
  bool forked;
  std::string program;  // Inert.
};

// The kernel's figures for a thread, over the part of the recording in which it was watched.
struct Schedule {
  uint64_t watched_ns;
  uint64_t running_ns;
  uint64_t runnable_ns;   // Waiting for a CPU.
  uint64_t blocked_ns;    // The rest, whatever the cause: a lock, a sleep, input or output.
  uint64_t explained_ns;  // The part of that which it spent parked in recorded waits, idle or not.
};

// It need not have any tally.
struct Thread {
  Ref process;
  uint32_t tid;
  std::string name;  // Inert.
  Wait parked;       // A contended wait that had not ended.
  std::optional<Schedule> schedule;
  std::map<std::string, uint64_t>
      sleeps{};  // How often it was seen in each kernel function. Inert.
};

struct Module {
  std::string path;  // Raw, as is the build id.
  std::string build_id;
  uint64_t loaded_unix_ns;  // 0 in version 1.
};

struct Profile {
  Header header{};
  std::string command;  // Inert.
  size_t missing_bytes = 0;
  bool is_excerpt = false;       // See excerpt.hpp.
  uint64_t last_reading_ns = 0;  // Of the kernel's figures.
  std::map<Ref, Process> processes;
  std::map<Ref, Thread> threads;
  std::map<Ref, Module> modules;
  std::map<Ref, Ref> first_of_module;  // For each ModuleEntry, its reference here.
  Entries<std::vector<CodeAddress>> stacks;
  Entries<LockEntry> locks;
  Entries<TallyEntry> tallies;
  std::vector<TallyEntry> untallied;  // Made from the locks' own sums, so with no thread or stack.
  std::vector<Start> starts;
  std::vector<SpanEntry> spans;

  [[nodiscard]] bool is_finished() const { return header.end_ns != 0; }

  // A release is an instant. Its time is the waiting that it has caused.
  [[nodiscard]] uint64_t end_of(const SpanEntry& span) const {
    return span.start_ns + (tallies.at(span.tally).role == Role::holder ? 0 : span.duration_ns);
  }

  // Until the last thing that is known to have happened, if the recording did not finish.
  [[nodiscard]] uint64_t duration_ns() const;
};

// Its text completes "FILE ...".
class Refusal : public std::runtime_error {
  using runtime_error::runtime_error;
};

uint32_t checksum_of(std::string_view file);

// Appends to a string as many of these bytes of a profile as there are. The offsets only rise.
using Fetch = std::function<void(uint64_t offset, size_t size, std::string& to)>;

// A profile is packed if nothing follows its entries: the spans of its ring have joined them.
std::string read_packed(const Fetch& fetch);

// Reads a packed profile, and a truncated one as far as it goes. Throws a Refusal for any other
// damage.
Profile parse_profile(std::string_view file);

// Packs a file or a pipe, and has it parsed. Errors name the path.
Profile read_profile(const std::string& path, const std::function<Profile(std::string)>& parse);

}  // namespace mw::profile
