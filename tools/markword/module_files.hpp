// Where the files of a module are: the binary, and its separate debug information.
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/markword/owned_descriptor.hpp"

namespace mw {

// Opens a regular file in a form that libdw can read.
OwnedDescriptor open_elf(const std::string& path);

// The binaries and debug files anywhere under some directories, which are read at the first search.
class FilesByBuildId {
 public:
  explicit FilesByBuildId(std::span<const std::string> directories)
      : unread_(directories.begin(), directories.end()) {}

  // Takes a raw build id, and prefers a file with symbols. Looks in /usr/lib/debug last.
  std::optional<std::string> find(const std::string& build_id);

 private:
  std::vector<std::string> unread_;
  std::map<std::string, std::string> paths_;
};

// Answers libdw's requests for files. It never uses the network: making one removes
// DEBUGINFOD_URLS from the environment.
class FileSearch {
 public:
  explicit FileSearch(std::span<const std::string> debug_dirs);
  FileSearch(const FileSearch&) = delete;
  FileSearch& operator=(const FileSearch&) = delete;

  [[nodiscard]] const Dwfl_Callbacks* callbacks() const { return &callbacks_; }

  // Takes on the modules that have been reported so far.
  void serve(Dwfl* dwfl);

 private:
  static int find_debug_file(Dwfl_Module* module, void** search, const char* name, Dwarf_Addr start,
                             const char* binary, const char* link, GElf_Word checksum, char** path);

  FilesByBuildId copies_;
  std::string debug_path_;
  char* debug_path_text_;
  Dwfl_Callbacks callbacks_;
};

}  // namespace mw
