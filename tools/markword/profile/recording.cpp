// Recorded processes, the process that finishes the file, readers and later recordings agree
// through the claims of format.hpp. The kernel drops a claim with its holder, so none can go stale.
#include "tools/markword/profile/recording.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "lib/base/rollout.hpp"
#include "lib/observe/profile/clock.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/process_table.hpp"
#include "tools/markword/profile/escapes.hpp"

namespace mw::profile {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestText = 900;  // Two fit into half of the smallest profile.

struct flock request_for(Claim claim, int type) {
  struct flock request {};
  request.l_type = static_cast<short>(type);
  request.l_start = static_cast<off_t>(claim);
  request.l_len = 1;
  return request;
}

bool set_claim(int descriptor, Claim claim, int type, bool may_wait = true) {
  const struct flock request = request_for(claim, type);
  return fcntl(descriptor, may_wait ? F_OFD_SETLKW : F_OFD_SETLK, &request) == 0;
}

bool is_claimed(int descriptor, Claim claim) {
  struct flock request = request_for(claim, F_RDLCK);
  return fcntl(descriptor, F_OFD_GETLK, &request) == 0 && request.l_type != F_UNLCK;
}

// Never opens a pipe or a device, which could block or act.
OwnedDescriptor open_regular(const fs::path& path, int access) {
  std::error_code ignored;
  return OwnedDescriptor(fs::is_regular_file(path, ignored) ? open(path.c_str(), access | O_CLOEXEC)
                                                            : -1);
}

// Zeros where the file has nothing.
Header header_in(int descriptor) {
  Header header{};
  return pread(descriptor, &header, sizeof header, 0) > 0 ? header : Header{};
}

bool is_program_running(int descriptor) {
  const Header header = header_in(descriptor);
  if (header.magic != kMagic || header.version != kVersion || header.end_ns != 0) {
    return false;
  }
  return header.pid_namespace == own_pid_namespace()
             ? start_of_process(static_cast<pid_t>(header.pid)) == header.pid_started
             : is_claimed(descriptor, Claim::running);
}

bool still_names(const fs::path& path, int descriptor) {
  std::error_code ignored;
  return fs::equivalent(path, fmt::format("/proc/self/fd/{}", descriptor), ignored);
}

fs::path old_name(fs::path path) { return path += kOldSuffix; }

const fs::path& checked_output(const fs::path& path) {
  if (std::error_code ignored; fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    fail("cannot record to '{}': it is not a regular file", inert(path.native()));
  }
  return path;
}

Nanos read_clock(clockid_t clock) {
  timespec time{};
  system_call(SYS_clock_gettime, clock, &time);
  return time.tv_sec * 1000 * kMillisecond + time.tv_nsec;
}

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class Entry>
std::string entry_with_text(Entry entry, std::string_view text) {
  text = text.substr(0, kLongestText);
  entry.head = {static_cast<uint32_t>(in_whole_blocks(sizeof entry + text.size() + 1)),
                Entry::kTag};
  std::string bytes = std::string(bytes_of(entry)).append(text);
  bytes.resize(entry.head.size);
  return bytes;
}

// A program that is between exec and its start-up holds no claim, and one that has escaped may
// still start others. A process that is older than the recording merely has the same id.
std::vector<std::pair<pid_t, uint64_t>> late_processes(const Profile& profile) {
  std::vector<std::pair<pid_t, uint64_t>> late;
  for (const Start* start : unanswered_starts(profile)) {
    const auto pid = static_cast<pid_t>(start->pid);
    if (const auto since = start_of_process(pid); since >= profile.header.pid_started) {
      late.emplace_back(pid, *since);
    }
  }
  return late;
}

}  // namespace

Recording::Recording(const fs::path& path, uint64_t bytes, const Words& command, Scope scope)
    : file_(checked_output(path)) {
  const auto on_large_file = std::signal(SIGXFSZ, SIG_IGN);
  const int error = posix_fallocate(descriptor(), 0, static_cast<off_t>(bytes / kBlock * kBlock));
  (void)std::signal(SIGXFSZ, on_large_file);
  if (error != 0) {
    fail("cannot reserve {} bytes for '{}': {}{}", bytes, inert(path.native()), error_text(error),
         scope == Scope::waits ? "; --max-size asks for less" : "");
  }
  if (!set_claim(descriptor(), Claim::running, F_WRLCK)) {
    fail("cannot lock '{}': {}", inert(path.native()), error_text());
  }
  const std::string entry =
      entry_with_text(CommandEntry{}, fmt::format("{}", fmt::join(command, " ")));
  const Instant now = read_instant(read_clock);
  header_.magic = kMagic;
  header_.version = kVersion;
  header_.start_unix_ns = now.since_1970;
  header_.start_ns = now.monotonic;
  header_.used = sizeof header_ + entry.size();
  header_.pid = getpid();
  header_.processes_only = scope == Scope::processes_only;
  header_.pid_started = start_of_process(getpid()).value_or(0);
  header_.pid_namespace = own_pid_namespace();
  write_at(0, std::string(bytes_of(header_)) + entry);
}

// Never overwrites in place: processes of an earlier recording may still have the file mapped.
void Recording::publish() {
  while (!file_.place_if_free()) {
    move_earlier_file_away();
  }
}

void Recording::move_earlier_file_away() {
  const fs::path& path = checked_output(file_.path());
  const OwnedDescriptor earlier(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (earlier
          ? set_claim(earlier.get(), Claim::replacing, F_WRLCK) && !still_names(path, earlier.get())
          : errno == ENOENT) {
    return;  // Another run has just moved it.
  }
  if (is_program_running(earlier.get())) {
    fail("another run is being recorded in '{}'; choose another file with --output",
         inert(path.native()));
  }
  OwnedDescriptor oldest = open_regular(old_name(path), O_RDONLY);
  if (rename(path.c_str(), old_name(path).c_str()) == 0) {
    moved_earlier_file_ = true;
    oldest_file_ = std::move(oldest);
  } else if (errno != ENOENT) {
    fail("cannot keep '{0}' as '{0}{1}': {2}", inert(path.native()), kOldSuffix, error_text());
  }
}

void Recording::withdraw() {
  const fs::path& path = file_.path();
  std::error_code error;
  if (still_names(path, descriptor())) {
    fs::remove(path, error);
  }
  fs::resize_file(fmt::format("/proc/self/fd/{}", descriptor()), 0, error);
  if (!moved_earlier_file_ || fs::exists(path, error)) {
    return;
  }
  fs::rename(old_name(path), path);
  if (oldest_file_) {  // It has no name left, so it is copied.
    NewFile oldest(old_name(path));
    ssize_t copied = 1;
    while (copied > 0) {
      copied = sendfile(oldest.descriptor(), oldest_file_.get(), nullptr, kMaxBytes);
    }
    if (copied == 0) {
      oldest.replace();
    }
  }
}

bool Recording::was_withdrawn() const { return lseek(descriptor(), 0, SEEK_END) == 0; }

std::string Recording::variable() const {
  return fmt::format("{}:{}", header_.start_unix_ns, file_.path().native());
}

std::string Recording::publish_briefly() {
  return fmt::format("{}:{}", header_.start_unix_ns, file_.temporary_name().native());
}

void Recording::note_start(const Launch& start) {
  const std::string& program = start.command.front();
  const fs::path path = fs::absolute(find_program(program).value_or(program));
  LaunchEntry launch{};
  launch.pid = getpid();
  launch.loss = admits(only_setting(start.flags), path.c_str()) ? Loss::none : Loss::unnamed;
  const std::string entry = entry_with_text(launch, path.native());
  write_at(header_.used, entry);
  header_.used += entry.size();
  write_at(0, bytes_of(header_));
}

void Recording::await_program() const {
  await_end_of(static_cast<pid_t>(header_.pid), header_.pid_started);
}

bool Recording::finish(bool may_wait) {
  while (set_claim(descriptor(), Claim::writing, F_WRLCK, may_wait)) {
    std::string file = content();
    const auto late = late_processes(parse_profile(file));
    if (late.empty()) {
      Header header = header_in(descriptor());
      header.end_ns = read_clock(CLOCK_MONOTONIC);
      std::memcpy(file.data(), &header, sizeof header);
      header.checksum = checksum_of(file);
      if (ftruncate(descriptor(), static_cast<off_t>(header.used)) != 0) {
        fail("cannot trim the profile: {}", error_text());
      }
      write_at(0, bytes_of(header));
    }
    set_claim(descriptor(), Claim::writing, F_UNLCK);
    if (late.empty() || !may_wait) {
      return late.empty();
    }
    for (const auto& [pid, start] : late) {
      await_end_of(pid, start);
    }
  }
  return false;
}

void Recording::announce_end() { set_claim(descriptor(), Claim::running, F_UNLCK); }

Profile Recording::read() const { return parse_profile(content()); }

std::string Recording::content() const {
  const Header before = header_in(descriptor());
  std::string file(std::min<uint64_t>(before.used, kMaxBytes), '\0');
  if (pread(descriptor(), file.data(), file.size(), 0) != std::ssize(file)) {
    throw Refusal("is shorter than its header says");
  }
  bytes_of(before).copy(file.data(), file.size());  // Processes may have added to it meanwhile.
  return file;
}

void Recording::write_at(uint64_t offset, std::string_view bytes) {
  if (pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) !=
      std::ssize(bytes)) {
    fail("cannot write '{}': {}", inert(file_.path().native()), error_text());
  }
}

bool is_profile(const fs::path& path) {
  return header_in(open_regular(path, O_RDONLY).get()).magic == kMagic;
}

void await_finish(const fs::path& path) {
  const OwnedDescriptor file = open_regular(path, O_RDONLY);
  if (file && !is_program_running(file.get())) {
    set_claim(file.get(), Claim::running, F_RDLCK);
  }
}

}  // namespace mw::profile
