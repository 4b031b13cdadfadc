// Under `markword record` the file is there already. Given a bare path, as a service is, the first
// process makes it and every later one adds to it, also after a restart: so a crash loop cannot
// wipe out the first crash. Only a file that is half full and has no writer is moved away.
#include "lib/observe/profile/file.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

#include "futex/memory.hpp"
#include "lib/base/option_table.hpp"
#include "lib/observe/profile/clock.hpp"
#include "lib/observe/profile/stacks.hpp"

namespace mw::profile {
namespace {

using Path = std::array<char, PATH_MAX + kOldSuffix.size()>;

Path path_of(std::string_view name, std::string_view suffix = "") {
  Path path{};
  std::ranges::copy(
      suffix, std::copy_n(name.data(), std::min<size_t>(name.size(), PATH_MAX - 1), path.data()));
  return path;
}

class File {
 public:
  File(const Path& path, int flags)
      : descriptor_(system_call(SYS_openat, AT_FDCWD, path.data(),
                                flags | O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600)) {}
  ~File() {
    if (descriptor_ >= 0) {
      system_call(SYS_close, descriptor_);
    }
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  template <class... Arguments>
  long call(long number, Arguments... arguments) const {
    return system_call(number, descriptor_, arguments...);
  }

  [[nodiscard]] const char* why_not_open() const {
    switch (descriptor_) {
      case -ENOENT:
        return "there is no such file or directory";
      case -EISDIR:
        return "it is a directory";
      case -ELOOP:
        return "it is a symbolic link";
      default:
        return descriptor_ < 0 ? "it cannot be opened for writing" : nullptr;
    }
  }

  // A claim outlives the descriptor and goes with the last mapping, in this process or a child.
  bool set_claim(Claim claim, int type) const {
    const struct flock request = request_for(claim, type);
    long result = -EINTR;
    while (result == -EINTR) {
      result = call(SYS_fcntl, F_OFD_SETLKW, &request);
    }
    return result == 0;
  }

  [[nodiscard]] bool is_claimed(Claim claim) const {
    struct flock request = request_for(claim, F_WRLCK);
    return call(SYS_fcntl, F_OFD_GETLK, &request) == 0 && request.l_type != F_UNLCK;
  }

  [[nodiscard]] Header header() const {
    Header header{};
    call(SYS_pread64, &header, sizeof header, 0);
    return header;
  }

  [[nodiscard]] size_t size() const {
    return std::clamp<long>(call(SYS_lseek, 0, SEEK_END), 0, kMaxBytes);
  }

  [[nodiscard]] char* map(size_t size) const {
    return map_memory(size, MAP_SHARED, static_cast<int>(descriptor_));
  }

 private:
  long descriptor_;
};

const char* why_unusable(const Header& header, size_t size) {
  if (header.magic != kMagic || header.version != kVersion) {
    return "it was not made by this version of 'markword record'";
  }
  if (header.end_ns != 0) {
    return "the recording has ended";
  }
  return size < kMinBytes || header.timeline != timeline_in(size) ? "its size has changed"
                                                                  : nullptr;
}

// While the claim is held, the command does not trim the file. A start of 0 stands for any.
const char* map(const File& file, uint64_t start_unix_ns) {
  if (const char* trouble = file.why_not_open()) {
    return trouble;
  }
  const bool is_claimed = file.set_claim(Claim::writing, F_RDLCK);
  const Header header = file.header();
  const size_t size = file.size();
  if (header.magic == kMagic && start_unix_ns != 0 && start_unix_ns != header.start_unix_ns) {
    return "another recording has taken its place";
  }
  if (const char* trouble = is_claimed ? why_unusable(header, size) : "it cannot be locked") {
    return trouble;
  }
  char* const index = map_private(Arena::index_bytes(size));
  char* const base = index != nullptr ? file.map(size) : nullptr;
  if (base == nullptr) {
    return "it cannot be mapped";
  }
  // A fault would otherwise read ahead, and fill megabytes with zeros while a lock waits.
  system_call(SYS_madvise, base, size, MADV_RANDOM);
  system_call(SYS_madvise, base, size, MADV_DONTDUMP);
  g_arena.open(base, size, index, /*for_good=*/true);
  return nullptr;
}

// The disk is reserved at once, so that one which fills up cannot fault the program.
const char* fill_in(const File& file, size_t size) {
  if (rlimit limit{};
      system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit) == 0 && limit.rlim_cur < size) {
    return "the limit on the size of files is too low; MARKWORD_PROFILE_SIZE asks for less";
  }
  Header header = new_header(Source::environment, size, read_clock);
  header.pid = system_call(SYS_getpid);
  if (file.call(SYS_pwrite64, &header, sizeof header, 0) != sizeof header ||
      file.call(SYS_fallocate, 0, 0, size) != 0) {
    file.call(SYS_ftruncate, 0);
    return "its space cannot be reserved; MARKWORD_PROFILE_SIZE asks for less";
  }
  return nullptr;
}

// Whoever can write to the file can crash us. And in /tmp anyone could have put it there.
bool is_private(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_nlink == 1 && status.st_uid == getauxval(AT_EUID) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Nothing if the path has lost its file, and has to be opened again.
std::optional<const char*> join(const File& file, std::string_view name, size_t size) {
  const Path path = path_of(name);
  struct stat ours {};
  if (file.call(SYS_fstat, &ours) != 0 || (ours.st_nlink != 0 && !is_private(ours))) {
    return "it is not a regular file with one name that only this user can write";
  }
  if (!file.set_claim(Claim::replacing, F_WRLCK)) {
    return "it cannot be locked";
  }
  struct stat named {};
  system_call(SYS_newfstatat, AT_FDCWD, path.data(), &named, AT_SYMLINK_NOFOLLOW);
  if (named.st_ino != ours.st_ino) {
    return std::nullopt;
  }
  if (const char* trouble = file.size() == 0 ? fill_in(file, size) : nullptr) {
    return trouble;
  }
  const Header header = file.header();
  if (header.magic != kMagic) {
    return "it is not a markword profile";
  }
  if (why_unusable(header, file.size()) == nullptr &&
      (header.used < header.timeline / 2 || file.is_claimed(Claim::writing))) {
    return map(file, 0);
  }
  if (system_call(SYS_renameat2, AT_FDCWD, path.data(), AT_FDCWD, path_of(name, kOldSuffix).data(),
                  0) != 0) {
    return "it is full or finished, and cannot be renamed";
  }
  return std::nullopt;
}

const char* join_or_make(std::string_view name, size_t size) {
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const File file(path_of(name), O_CREAT | O_NOFOLLOW);
    if (const char* trouble = file.why_not_open()) {
      return trouble;
    }
    const std::optional<const char*> outcome = join(file, name, size);
    file.set_claim(Claim::replacing, F_UNLCK);
    if (outcome) {
      return *outcome;
    }
  }
  return "it keeps being replaced";
}

// Removes the leading digits, and returns their number.
uint64_t take_number(std::string_view& text) {
  uint64_t number = 0;
  for (; !text.empty() && text.front() >= '0' && text.front() <= '9'; text.remove_prefix(1)) {
    number = number <= UINT64_MAX / 10 - 1 ? number * 10 + (text.front() - '0') : UINT64_MAX;
  }
  return number;
}

// As --max-size takes it. 0 if it is no size.
uint64_t size_in(std::string_view text) {
  const uint64_t number = std::min<uint64_t>(take_number(text), kMaxBytes + 1);
  text = trimmed(text);
  int shift = 0;
  for (const std::string_view unit : {"b", "kib", "mib", "gib"}) {
    const std::array<char, 2> decimal{unit.front(), 'b'};
    if (text.empty() || same_word(text, unit) || same_word(text, {unit.data(), 1}) ||
        same_word(text, {decimal.data(), decimal.size()})) {
      return number << shift;
    }
    shift += 10;
  }
  return 0;
}

}  // namespace

const char* open_profile(std::string_view& variable, std::string_view size) {
  std::string_view rest = variable;
  if (const uint64_t start_unix_ns = take_number(rest);
      start_unix_ns != 0 && rest.starts_with(':')) {
    rest.remove_prefix(1);
    variable = rest;
    // A daemon can outlive its run. What it starts then belongs to the profile that was moved away.
    const char* trouble = map(File(path_of(variable), 0), start_unix_ns);
    return trouble != nullptr &&
                   map(File(path_of(variable, kOldSuffix), 0), start_unix_ns) != nullptr
               ? trouble
               : nullptr;
  }
  variable = trimmed(variable);
  const uint64_t bytes = trimmed(size).empty() ? kUsualBytes : size_in(trimmed(size));
  return bytes >= kMinBytes && bytes <= kMaxBytes
             ? join_or_make(variable, bytes / kBlock * kBlock)
             : "MARKWORD_PROFILE_SIZE is no size from 4K to 1G";
}

}  // namespace mw::profile
