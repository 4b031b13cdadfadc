// The command's side of a profile that is being written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "lib/observe/profile/format.hpp"

namespace mw::profile {

class Recording {
 public:
  // Creates the file at its full size, so that a disk that fills up cannot fault the program.
  // What was at `path` is kept as PATH.old.
  Recording(const std::filesystem::path& path, uint64_t bytes, std::string command);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  // Trims the file and adds its checksum. False, with nothing done, while a process has it mapped.
  bool finish();

  [[nodiscard]] const Header& header() const { return *static_cast<const Header*>(mapping_); }
  [[nodiscard]] bool has_processes() const { return header().used > used_at_start_; }

 private:
  int descriptor_ = -1;
  void* mapping_ = nullptr;
  uint64_t bytes_;
  uint64_t used_at_start_ = 0;
};

}  // namespace mw::profile
