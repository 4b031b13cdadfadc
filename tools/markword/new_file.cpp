#include "tools/markword/new_file.hpp"

#include <fcntl.h>

#include <random>

#include "tools/markword/failure.hpp"

namespace mw {
namespace {

namespace fs = std::filesystem;

// Unlike weakly_canonical alone, this follows a link to a file that does not exist yet.
fs::path target_of(const fs::path& name) {
  constexpr int kMostLinks = 40;  // The kernel's limit.
  fs::path path = fs::absolute(name);
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  path = fs::weakly_canonical(path, error);
  if (error) {
    fail("cannot write '{}': {}", inert(name.native()), error.message());
  }
  return path;
}

}  // namespace

// With no name, it leaves nothing behind if we are killed. Not every file system can do that.
NewFile::NewFile(const fs::path& path)
    : path_(target_of(path)),
      descriptor_(open(path_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)) {
  if (!descriptor_) {
    temporary_ = unused_name();
    descriptor_ =
        OwnedDescriptor(open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
  }
  if (!descriptor_) {
    give_up();
  }
}

NewFile::~NewFile() {
  if (!temporary_.empty()) {
    unlink(temporary_.c_str());
  }
}

void NewFile::replace() {
  if (fsync(descriptor()) != 0) {
    give_up();
  }
  if (rename(temporary_name().c_str(), path_.c_str()) != 0) {
    give_up();
  }
  temporary_.clear();
}

bool NewFile::place_if_free() {
  if (renameat2(AT_FDCWD, temporary_name().c_str(), AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) !=
      0) {
    // NFS lacks that flag, but has links.
    if (errno == EEXIST || link(temporary_.c_str(), path_.c_str()) != 0) {
      if (errno != EEXIST) {
        give_up();
      }
      return false;
    }
    unlink(temporary_.c_str());
  }
  temporary_.clear();
  return true;
}

fs::path NewFile::unused_name() const {
  std::random_device random;
  return path_.parent_path() / fmt::format(".markword-{:x}{:x}", random(), random());
}

const fs::path& NewFile::temporary_name() {
  if (temporary_.empty()) {
    const fs::path name = unused_name();
    const std::string nameless = fmt::format("/proc/self/fd/{}", descriptor());
    if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      give_up();
    }
    temporary_ = name;
  }
  return temporary_;
}

void NewFile::give_up() const {
  const std::string cause = error_text();
  fail("cannot write '{}': {}", inert(path_.native()), cause);
}

}  // namespace mw
