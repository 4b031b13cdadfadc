// The layout of a profile, as markword-profile(5) describes it. The recorded processes write the
// file in place, through a shared mapping; the markword command creates, finishes and reads it.
#pragma once

#include <fcntl.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mw::profile {

static_assert(std::endian::native == std::endian::little);

// In every recorded process, "START:PATH": the header's start_unix_ns, which tells one recording
// from the next, and the profile's absolute path. Given a bare path, a process makes the file
// itself, of the size that the second variable gives.
inline constexpr const char* kVariable = "MARKWORD_PROFILE";
inline constexpr const char* kSizeVariable = "MARKWORD_PROFILE_SIZE";

// Added to the name of a profile when a later recording takes its place.
inline constexpr std::string_view kOldSuffix = ".old";

inline constexpr std::array<char, 16> kMagic{'m', 'a', 'r', 'k', 'w', 'o', 'r', 'd',
                                             ' ', 'p', 'r', 'o', 'f', 'i', 'l', 'e'};
inline constexpr uint32_t kVersion = 2;
inline constexpr uint32_t kMinBytes = 4U << 10;
inline constexpr uint32_t kUsualBytes = 64U << 20;
inline constexpr uint32_t kMaxBytes = 1U << 30;
inline constexpr uint32_t kMaxFrames = 48;
inline constexpr uint32_t kBlock = 64;  // Entries share no cache line.

constexpr size_t in_whole_blocks(size_t bytes) { return (bytes + kBlock - 1) / kBlock * kBlock; }

// Each is a byte of the file, which is locked with F_OFD_SETLK.
enum class Claim : uint8_t {
  writing,    // Shared by the processes that have the file mapped. Exclusive while it is finished.
  running,    // Held until the program has ended, and the file is finished if it can be.
  replacing,  // Held by a later recording while it moves the file away.
};

inline struct flock request_for(Claim claim, int type) {
  struct flock request {};
  request.l_type = static_cast<short>(type);
  request.l_start = static_cast<off_t>(claim);
  request.l_len = 1;
  return request;
}

// The offset of an entry in the file, or 0 for none.
using Ref = uint32_t;

// While a profile is written, its last quarter is a ring of spans, with a block for each.
constexpr Ref timeline_in(size_t capacity) { return capacity / kBlock / 4 * 3 * kBlock; }
constexpr uint32_t ring_slots(Ref timeline) { return timeline / 3 / kBlock; }

// What there was no room for.
struct Dropped {
  uint64_t events;
  uint64_t wait_ns;  // The contended waits among those events.
  uint64_t stacks;
  uint64_t spans;
};

// How the recording came about.
enum class Source : uint32_t {
  launch,       // markword record PROGRAM
  window,       // markword record -p PID
  environment,  // kVariable alone. Nobody finishes such a file.
};
inline constexpr size_t kSources = 3;

struct Header {
  std::array<char, 16> magic;
  uint32_t version;
  uint32_t checksum;  // CRC-32 of the finished file, with 0 here.
  uint64_t start_unix_ns;
  uint64_t start_ns;        // This and every other time is on CLOCK_MONOTONIC.
  uint64_t end_ns;          // 0 until the file is finished.
  uint64_t used;            // Where the next entry goes.
  uint32_t pid;             // Of the program.
  uint32_t processes_only;  // If not 0, no wait is recorded.
  Dropped dropped;
  uint64_t pid_started;    // In the clock ticks of /proc/PID/stat.
  uint64_t pid_namespace;  // Its inode number.
  Source source;
  Ref timeline;    // Where the ring starts. 0 once its spans have been packed behind the rest.
  uint64_t spans;  // How many have been put into it.
};

enum class Tag : uint32_t {
  unwritten,
  command,
  process,
  thread,
  module,
  stack,
  lock,
  tally,
  span,
  launch,
  schedule,
  sleep
};
enum class LockType : uint32_t {
  mutex,
  monitor,
  rwlock,
  condition,
  semaphore,
  semaphore_lock,  // A semaphore, as it is posted by a thread that has taken it.
  barrier,
  spin,
  once,
  stream,
  critical,
  abseil,
  futex,
  futex_lock,  // A futex, as it is waited for in the way of a lock.
};

// Nearly every futex lock has the states free, held and contended, and waits in the last: 2 in GLib
// and Rust, and 3 in Qt. A condition waits for a count to move, and a parked thread on 0, 1 or -1.
constexpr bool is_contended_state(uint32_t value) { return value == 2 || value == 3; }

// A holder is whoever wakes a waiter, be that by an unlock, a post or a bare wake-up.
enum class Role : uint32_t { waiter, holder, idle, revoker };

// What a holder is blamed for if its waiters are in other processes.
inline constexpr uint64_t kUnknownBlame = 1;

inline constexpr size_t kLockTypes = 14;
inline constexpr size_t kRoles = 4;

// Starts every entry. The size is written first and the tag last, so that a process can be
// killed at any point.
struct Head {
  uint32_t size;
  Tag tag;
};

struct CodeAddress {
  Ref module;
  uint32_t offset;  // The address as the module's ELF file has it.
};

// Followed by the command line, as text.
struct CommandEntry {
  static constexpr Tag kTag = Tag::command;
  Head head;
};

// One for each exec or fork. Followed by the executable's path.
struct ProcessEntry {
  static constexpr Tag kTag = Tag::process;
  Head head;
  uint32_t pid;
  uint32_t forked;  // 0 after an exec.
};

// What a program lacks, as far as the process that starts it can tell.
enum class Loss : uint32_t { none, preload, variable, user, glibc, unnamed };
inline constexpr size_t kLosses = 6;

// A program that a recorded process starts. If it is recorded too, a ProcessEntry with this pid
// follows. Followed by the program's path or name.
struct LaunchEntry {
  static constexpr Tag kTag = Tag::launch;
  Head head;
  uint32_t pid;  // 0 if it is not known.
  Loss loss;
  uint32_t failed;  // If not 0, no program was started.
};

struct Wait {
  Ref lock;
  Ref stack;
  uint64_t start_ns;
};

struct ThreadEntry {
  static constexpr Tag kTag = Tag::thread;
  Head head;
  Ref process;
  uint32_t tid;
  std::array<char, 16> name;
  Wait parked;             // The wait that the thread is parked in now, if any.
  uint64_t asleep_ns;      // In the waits that have ended, from when each first parked.
  uint64_t first_ns : 63;  // When it first came to the recorder.
  uint64_t is_idle : 1;    // Whether `parked` is an idle wait.
};

// What the kernel has counted for a thread since it began. It was blocked for the rest of the time.
struct ScheduleEntry {
  static constexpr Tag kTag = Tag::schedule;
  Head head;
  Ref process;
  uint32_t tid;
  std::array<char, 16> name;
  uint64_t born_ns;  // 0 in a baseline, which is what had been counted before the recording.
  uint64_t read_ns;
  uint64_t running_ns;
  uint64_t runnable_ns;  // Waiting for a CPU.
};

// How often the command has found a thread asleep in one function of the kernel.
struct SleepEntry {
  static constexpr Tag kTag = Tag::sleep;
  Head head;
  Ref process;
  uint32_t tid;
  std::array<char, 40> name;
  uint64_t count;
};

// Followed by the file's path.
struct ModuleEntry {
  static constexpr Tag kTag = Tag::module;
  Head head;
  uint32_t build_id_size;
  std::array<char, 64> build_id;
  uint32_t reserved;        // In version 1 the path starts here.
  uint64_t loaded_unix_ns;  // It was loaded no earlier.
};

// Followed by a CodeAddress inside each call instruction, innermost first.
struct StackEntry {
  static constexpr Tag kTag = Tag::stack;
  Head head;
  uint32_t frames;
  uint32_t reserved;
};

struct Sums {
  uint64_t count;
  uint64_t total_ns;
  uint64_t max_ns;
};

// For each role, the events at a lock that found no room for a tally. Every thread updates them.
using Untallied = std::array<Sums, kRoles>;

// Followed by its Untallied. In version 1 it ends with its place.
struct LockEntry {
  static constexpr Tag kTag = Tag::lock;
  Head head;
  Ref process;
  LockType type;
  uint64_t address;
  CodeAddress place;
  Ref origin;             // The stack that made it, or else the first that was seen to use it.
  uint32_t origin_made;   // 0 in the second case.
  uint64_t acquisitions;  // An estimate, contended ones included. 0 if it is not known.
  Sums holds;             // Likewise, but the longest is that of the sample.
};

// Sums the events that are alike in these first five ways. Only their thread updates it.
struct TallyEntry {
  static constexpr Tag kTag = Tag::tally;
  Head head;
  Ref thread;
  Ref lock;
  Ref stack;  // None for the events that were not sampled.
  Role role;
  uint32_t magnitude;
  uint32_t reserved;
  Sums sums;
};

// One event of the timeline.
struct SpanEntry {
  static constexpr Tag kTag = Tag::span;
  Head head;
  Ref tally;
  uint32_t reserved;
  uint64_t start_ns;
  uint64_t duration_ns;
};

// A sampled stack stands only for unsampled events of about its own length.
inline constexpr auto kMagnitudeFloorsNs =
    std::to_array<uint64_t>({0, 10'000, 100'000, 1'000'000, 10'000'000});
inline constexpr uint64_t kShortestSpanNs = 100'000;

constexpr uint32_t magnitude_of(uint64_t nanoseconds) {
  uint32_t magnitude = 0;
  while (magnitude + 1 < kMagnitudeFloorsNs.size() &&
         nanoseconds >= kMagnitudeFloorsNs[magnitude + 1]) {
    ++magnitude;
  }
  return magnitude;
}

static_assert(sizeof(Header) == 128 && offsetof(Header, dropped) == 64);
static_assert(sizeof(CommandEntry) == 8 && sizeof(ProcessEntry) == 16);
static_assert(sizeof(ThreadEntry) == 64 && sizeof(ScheduleEntry) == 64 &&
              sizeof(SleepEntry) == 64 && sizeof(ModuleEntry) == 88);
static_assert(sizeof(StackEntry) == 16 && sizeof(LockEntry) == 72);
static_assert(sizeof(TallyEntry) == 56 && sizeof(SpanEntry) == 32 && sizeof(LaunchEntry) == 20);

}  // namespace mw::profile
