// A profile, checked and in memory. Every reference in it is good, or 0 where that is allowed.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "lib/observe/profile/format.hpp"

namespace mw::profile {

struct Process {
  uint32_t pid;
  std::string program;  // Inert.
};

struct Thread {
  Ref process;
  uint32_t tid;
  std::string name;  // Inert.
  Wait parked;
};

struct Module {
  std::string path;  // Raw, as is the build id.
  std::string build_id;
};

struct Profile {
  Header header{};
  std::string command;  // Inert.
  size_t missing_bytes = 0;
  std::map<Ref, Process> processes;
  std::map<Ref, Thread> threads;
  std::map<Ref, Module> modules;
  std::map<Ref, std::vector<Place>> stacks;
  std::map<Ref, LockEntry> locks;
  std::map<Ref, TallyEntry> tallies;
  std::vector<SpanEntry> spans;

  [[nodiscard]] bool is_finished() const { return header.end_ns != 0; }

  // Until the last thing that is known to have happened, if the recording did not finish.
  [[nodiscard]] uint64_t duration_ns() const;
};

// Its text completes "FILE ...".
class Refusal : public std::runtime_error {
  using runtime_error::runtime_error;
};

uint32_t checksum_of(std::string_view file);

// Reads a truncated profile as far as it goes. Throws a Refusal for any other damage.
Profile parse_profile(std::string_view file);

// The same for a file or a pipe. Errors name the path.
Profile read_profile(const std::string& path);

}  // namespace mw::profile
