#include "tools/markword/profile/recording.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "tools/markword/failure.hpp"
#include "tools/markword/profile/reader.hpp"

namespace mw::profile {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestCommand = 1000;

template <class Clock>
uint64_t now_ns() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

// Never overwrites in place: processes of an earlier recording may still have the file mapped.
int create(const fs::path& path, uint64_t bytes) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    fail("cannot record to '{}': it is not a regular file", path.string());
  }
  if (fs::exists(status) && rename(path.c_str(), (path.string() + ".old").c_str()) != 0) {
    fail("cannot keep '{0}' as '{0}.old': {1}", path.string(), error_text());
  }
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    fail("cannot create '{}': {}", path.string(), error_text());
  }
  if (const int error = posix_fallocate(descriptor, 0, static_cast<off_t>(bytes)); error != 0) {
    unlink(path.c_str());
    fail("cannot reserve {} bytes for '{}': {}; --max-size asks for less", bytes, path.string(),
         error_text(error));
  }
  return descriptor;
}

// A symbolic link is followed, not replaced.
fs::path target_of(const fs::path& path) {
  std::error_code error;
  const fs::path target = fs::canonical(path, error);
  return error ? path : target;
}

}  // namespace

Recording::Recording(const fs::path& path, uint64_t bytes, std::string command)
    : descriptor_(create(target_of(path), bytes)),
      mapping_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0)),
      bytes_(bytes) {
  if (mapping_ == MAP_FAILED) {
    fail("cannot map '{}': {}", path.string(), error_text());
  }
  command.resize(std::min(command.size(), kLongestCommand));
  const uint32_t size = in_whole_blocks(sizeof(CommandEntry) + command.size() + 1);
  used_at_start_ = sizeof(Header) + size;

  auto* header = static_cast<Header*>(mapping_);
  header->magic = kMagic;
  header->version = kVersion;
  header->start_unix_ns = now_ns<std::chrono::system_clock>();
  header->start_ns = now_ns<std::chrono::steady_clock>();
  header->used = used_at_start_;
  auto* entry = reinterpret_cast<CommandEntry*>(header + 1);
  entry->head = {size, Tag::command};
  command.copy(reinterpret_cast<char*>(entry + 1), command.size());
}

Recording::~Recording() {
  munmap(mapping_, bytes_);
  close(descriptor_);
}

// Each recorded process holds a shared lock for as long as it has the file mapped, and one that
// comes later leaves a finished file alone.
bool Recording::finish() {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    return false;
  }
  auto& header = *static_cast<Header*>(mapping_);
  header.used = std::clamp(header.used, used_at_start_, bytes_);  // The program could scribble.
  if (ftruncate(descriptor_, static_cast<off_t>(header.used)) != 0) {
    fail("cannot trim the profile: {}", error_text());
  }
  header.end_ns = now_ns<std::chrono::steady_clock>();
  header.checksum = checksum_of({static_cast<const char*>(mapping_), header.used});
  return true;
}

}  // namespace mw::profile
