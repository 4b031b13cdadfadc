// A file that is written out of sight, and takes its name only once it is whole.
#pragma once

#include <filesystem>

#include "tools/markword/owned_descriptor.hpp"

namespace mw {

// Only its owner can read it. Failures throw, and leave whatever is at the path as it was.
class NewFile {
 public:
  // A symbolic link is followed, not replaced.
  explicit NewFile(const std::filesystem::path& path);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }  // Absolute.

  // Gives it a name beside its path, which goes with this object.
  const std::filesystem::path& temporary_name();

  void replace();

  // False, with nothing done, if the path is taken.
  bool place_if_free();

 private:
  [[nodiscard]] std::filesystem::path unused_name() const;
  [[noreturn]] void give_up() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty while it has no name, or its final one.
  OwnedDescriptor descriptor_;
};

}  // namespace mw
