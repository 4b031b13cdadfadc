// Recorded processes, the process that finishes the file, readers and later recordings agree
// through the claims of format.hpp. The kernel drops a claim with its holder, so none can go stale.
#include "tools/markword/profile/recording.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "lib/base/rollout.hpp"
#include "lib/observe/profile/clock.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/process_table.hpp"
#include "tools/markword/profile/escapes.hpp"

namespace mw::profile {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestText = 900;  // Two fit into half of the smallest profile.

bool set_claim(int descriptor, Claim claim, int type, bool may_wait = true) {
  const struct flock request = request_for(claim, type);
  return fcntl(descriptor, may_wait ? F_OFD_SETLKW : F_OFD_SETLK, &request) == 0;
}

// Those that only wait for a claim to go share it for a moment, and do not count.
bool is_claimed(int descriptor, Claim claim) {
  struct flock request = request_for(claim, claim == Claim::writing ? F_WRLCK : F_RDLCK);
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
  if (header.source == Source::environment) {
    return is_claimed(descriptor, Claim::writing);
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
  Header header = new_header(Source::launch, bytes, clock_time);
  header.pid = getpid();
  header.processes_only = scope == Scope::processes_only;
  header.pid_started = start_of_process(getpid()).value_or(0);
  header.pid_namespace = own_pid_namespace();
  start_ = Draft(header);
  start_.add(CommandEntry{}, fmt::format("{}", fmt::join(command, " ")).substr(0, kLongestText));
  write_at(0, start_.bytes());
}

// Never overwrites in place: processes of an earlier recording may still have the file mapped.
void Recording::publish() {
  while (!file_.place_if_free()) {
    move_earlier_file_away();
  }
}

void Recording::refuse_if_in_use() const {
  if (is_program_running(open_regular(file_.path(), O_RDONLY).get())) {
    fail("another run is being recorded in '{}'; choose another file with --output",
         inert(file_.path().native()));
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
  refuse_if_in_use();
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
  return fmt::format("{}:{}", start_.header().start_unix_ns, file_.path().native());
}

std::string Recording::publish_briefly() {
  return fmt::format("{}:{}", start_.header().start_unix_ns, file_.temporary_name().native());
}

void Recording::note_start(const Launch& start) {
  const std::string& program = start.command.front();
  const fs::path path = fs::absolute(find_program(program).value_or(program));
  LaunchEntry launch{};
  launch.pid = getpid();
  launch.loss = admits(only_setting(start.flags), path.c_str()) ? Loss::none : Loss::unnamed;
  start_.add(launch, path.native().substr(0, kLongestText));
  write_at(0, start_.bytes());
}

void Recording::await_program() {
  const Header& header = start_.header();
  await_end_of(static_cast<pid_t>(header.pid), header.pid_started, [&] { return watch_.look(); });
}

void Recording::await_writers() {
  while (is_claimed(descriptor(), Claim::writing)) {
    std::this_thread::sleep_for(
        std::min<std::chrono::milliseconds>(watch_.look(), std::chrono::seconds(1)));
  }
}

// It can be read after each step, wherever we are killed.
void Recording::seal(std::string packed) {
  Draft draft(std::move(packed));
  const Nanos end_ns = std::exchange(draft.header().end_ns, 0);
  const uint64_t unmoved = end_ns != 0 ? sizeof(Header) : header_in(descriptor()).used;
  write_at(unmoved, std::string_view(draft.bytes()).substr(unmoved));
  write_at(0, bytes_of(draft.header()));
  if (ftruncate(descriptor(), std::ssize(draft.bytes())) != 0) {
    fail("cannot trim the profile: {}", error_text());
  }
  draft.header().end_ns = end_ns != 0 ? end_ns : clock_time(CLOCK_MONOTONIC);
  draft.header().checksum = checksum_of(draft.bytes());
  write_at(0, bytes_of(draft.header()));
}

bool Recording::finish(bool may_wait) {
  while (set_claim(descriptor(), Claim::writing, F_WRLCK, may_wait)) {
    std::string file = content();
    const Profile profile = parse_profile(file);
    if (profile.missing_bytes != 0) {
      throw Refusal("is shorter than its header says");
    }
    const auto late = late_processes(profile);
    if (late.empty()) {
      seal(std::move(file));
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
  return read_packed([&](uint64_t offset, size_t size, std::string& to) {
    const size_t had = to.size();
    to.resize(had + size);
    to.resize(had + std::max(pread(descriptor(), &to[had], size, static_cast<off_t>(offset)), 0L));
  });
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
