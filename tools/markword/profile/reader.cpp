#include "tools/markword/profile/reader.hpp"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "tools/markword/failure.hpp"
#include "tools/markword/text.hpp"

namespace mw::profile {
namespace {

// Short input is padded with zeros.
template <class T>
T decode(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view until_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

template <class Entry>
std::string name_in(const Entry& entry) {
  return inert(until_nul({entry.name.data(), entry.name.size()}));
}

void refuse_if_oversized(uint64_t bytes) {
  if (bytes > kMaxBytes) {
    throw Refusal(
        fmt::format("is too large: {} bytes, and a profile has at most {}", bytes, kMaxBytes));
  }
}

Header parse_header(std::string_view file) {
  const std::string_view magic(kMagic.data(), kMagic.size());
  if (file.empty()) {
    throw Refusal("is empty");
  }
  if (!magic.starts_with(file.substr(0, magic.size()))) {
    throw Refusal("is not a markword profile");
  }
  if (file.size() < sizeof(Header)) {
    throw Refusal("is truncated inside its header, so nothing can be read");
  }
  const auto header = decode<Header>(file);
  if (header.version == 0 || header.version > kVersion) {
    throw Refusal(fmt::format("has format version {}, and this markword reads versions 1 to {}",
                              header.version, kVersion));
  }
  refuse_if_oversized(header.used);
  if (static_cast<size_t>(header.source) >= kSources) {
    throw Refusal("is corrupt: its header gives an unknown source");
  }
  if (header.used < sizeof(Header) || header.used % kBlock != 0 ||
      (header.timeline != 0 &&
       (header.timeline < header.used || header.timeline > kMaxBytes || header.end_ns != 0))) {
    throw Refusal("is corrupt: its header gives an impossible size");
  }
  return header;
}

uint64_t excess(uint64_t value, uint64_t over) { return value - std::min(value, over); }

// What the entries say about the thread with one id.
struct Books {
  Ref thread = 0;  // Its ThreadEntry, or else its first reading.
  ScheduleEntry baseline{};
  ScheduleEntry latest{};
  uint64_t asleep_ns = 0;
  uint64_t parked_since = 0;
  uint64_t first_ns = 0;
  std::map<std::string, uint64_t> sleeps;

  [[nodiscard]] Schedule balance() const {
    Schedule sum{};
    const uint64_t born_ns = first_ns != 0 ? std::min(first_ns, latest.born_ns) : latest.born_ns;
    sum.watched_ns = excess(latest.read_ns, baseline.read_ns != 0 ? baseline.read_ns : born_ns);
    sum.running_ns = excess(latest.running_ns, baseline.running_ns);
    sum.runnable_ns = excess(latest.runnable_ns, baseline.runnable_ns);
    sum.blocked_ns = excess(sum.watched_ns, sum.running_ns + sum.runnable_ns);
    const uint64_t parked_ns = parked_since != 0 ? excess(latest.read_ns, parked_since) : 0;
    sum.explained_ns = std::min(sum.blocked_ns, asleep_ns + parked_ns);
    return sum;
  }
};

class Parser {
 public:
  explicit Parser(Profile& profile) : profile_(profile) {}

  void parse(std::string_view file) {
    for (at_ = sizeof(Header); at_ + kBlock <= file.size(); at_ += entry_.size()) {
      const auto head = decode<Head>(file.substr(at_));
      // A process that is killed as it takes space leaves blocks of zeros.
      const size_t size = head.size == 0 && head.tag == Tag::unwritten ? kBlock : head.size;
      expect(size != 0 && size % kBlock == 0 && size <= profile_.header.used - at_, "size");
      entry_ = file.substr(at_, size);
      if (entry_.size() == size) {
        add(head.tag);
      }
    }
    for (const auto& [id, books] : books_) {
      if (const ScheduleEntry& reading = books.latest; reading.read_ns != 0) {
        Thread& thread = profile_.threads[books.thread];
        thread = {reading.process, reading.tid,     name_in(reading),
                  thread.parked,   books.balance(), books.sleeps};
      }
    }
  }

 private:
  void add(Tag tag) {
    switch (tag) {
      case Tag::command:
        profile_.command = inert(text_after<CommandEntry>());
        return;
      case Tag::process:
        profile_.processes[at_] = {fixed<ProcessEntry>().pid, fixed<ProcessEntry>().forked != 0,
                                   inert(text_after<ProcessEntry>())};
        return;
      case Tag::thread:
        return add_thread(fixed<ThreadEntry>());
      case Tag::module:
        return add_module();
      case Tag::stack:
        return add_stack(fixed<StackEntry>());
      case Tag::lock:
        return add_lock(is_version_1() ? lock_of_version_1() : fixed<LockEntry>());
      case Tag::tally:
        return add_tally(fixed<TallyEntry>());
      case Tag::span:
        return add_span(fixed<SpanEntry>());
      case Tag::launch:
        return add_start(fixed<LaunchEntry>());
      case Tag::schedule:
        return add_schedule(fixed<ScheduleEntry>());
      case Tag::sleep:
        return add_sleep(fixed<SleepEntry>());
      case Tag::unwritten:
        return;
    }
    expect(false, "tag");
  }

  void add_thread(const ThreadEntry& thread) {
    expect(profile_.processes.contains(thread.process), "process");
    const Wait parked = thread.is_idle == 0 ? thread.parked : Wait{};
    profile_.threads[at_] = {thread.process, thread.tid, name_in(thread), parked, {}};
    Books& books = books_[{thread.process, thread.tid}];
    books.thread = at_;
    books.asleep_ns = thread.asleep_ns;
    books.first_ns = thread.first_ns;
    books.parked_since = thread.parked.lock != 0 ? thread.parked.start_ns : 0;
  }

  void add_schedule(const ScheduleEntry& reading) {
    expect(profile_.processes.contains(reading.process), "process");
    Books& books = books_[{reading.process, reading.tid}];
    if (reading.born_ns == 0) {
      books.baseline = reading;
    } else if (reading.read_ns > books.latest.read_ns) {
      books.latest = reading;
      profile_.last_reading_ns = std::max(profile_.last_reading_ns, reading.read_ns);
      books.thread = books.thread != 0 ? books.thread : at_;
    }
  }

  void add_sleep(const SleepEntry& sleep) {
    books_[{sleep.process, sleep.tid}].sleeps[name_in(sleep)] += sleep.count;
  }

  [[nodiscard]] LockEntry lock_of_version_1() const {
    return decode<LockEntry>(entry_.substr(0, offsetof(LockEntry, origin)));
  }

  void add_module() {
    const auto entry = fixed<ModuleEntry>();
    expect(entry.build_id_size <= entry.build_id.size(), "build id");
    const size_t path_at = is_version_1() ? offsetof(ModuleEntry, reserved) : sizeof entry;
    const Module module{std::string(until_nul(entry_.substr(path_at))),
                        std::string(entry.build_id.data(), entry.build_id_size),
                        is_version_1() ? 0 : entry.loaded_unix_ns};
    const uint64_t age = module.build_id.empty() ? module.loaded_unix_ns : 0;
    const Ref first =
        module_by_identity_.try_emplace({module.path, module.build_id, age}, at_).first->second;
    profile_.first_of_module[at_] = first;
    profile_.modules.try_emplace(first, module);
  }

  void add_stack(const StackEntry& stack) {
    const std::string_view places = entry_.substr(sizeof stack);
    expect(stack.frames > 0 &&
               stack.frames <= std::min<size_t>(kMaxFrames, places.size() / sizeof(CodeAddress)),
           "number of frames");
    std::vector<CodeAddress> frames(stack.frames);
    for (size_t i = 0; i < frames.size(); ++i) {
      frames[i] = checked(decode<CodeAddress>(places.substr(i * sizeof(CodeAddress))));
    }
    profile_.stacks.add(at_, std::move(frames));
  }

  void add_lock(LockEntry lock) {
    expect(profile_.processes.contains(lock.process), "process");
    expect(static_cast<size_t>(lock.type) < kLockTypes, "type of lock");
    lock.place = checked(lock.place);
    profile_.locks.add(at_, lock);
    const auto untallied =
        is_version_1() ? Untallied{} : decode<Untallied>(entry_.substr(sizeof lock));
    for (size_t role = 0; role < kRoles; ++role) {
      if (const Sums& sums = untallied[role]; sums.count != 0) {
        profile_.untallied.push_back({{},
                                      0,
                                      at_,
                                      0,
                                      static_cast<Role>(role),
                                      magnitude_of(sums.total_ns / sums.count),
                                      0,
                                      sums});
      }
    }
  }

  void add_tally(const TallyEntry& tally) {
    expect(profile_.threads.contains(tally.thread), "thread");
    expect(profile_.locks.contains(tally.lock), "lock");
    expect(tally.stack == 0 || profile_.stacks.contains(tally.stack), "stack");
    expect(static_cast<size_t>(tally.role) < kRoles, "role");
    expect(tally.magnitude < kMagnitudeFloorsNs.size(), "magnitude");
    profile_.tallies.add(at_, tally);
  }

  void add_span(const SpanEntry& span) {
    expect(profile_.tallies.contains(span.tally), "tally");
    profile_.spans.push_back(span);
  }

  void add_start(const LaunchEntry& launch) {
    expect(static_cast<size_t>(launch.loss) < kLosses, "loss");
    if (launch.failed == 0) {
      profile_.starts.push_back(
          {at_, launch.pid, launch.loss, std::string(text_after<LaunchEntry>())});
    }
  }

  CodeAddress checked(CodeAddress place) const {
    expect(place.module == 0 || profile_.first_of_module.contains(place.module), "module");
    return {place.module != 0 ? profile_.first_of_module.at(place.module) : 0, place.offset};
  }

  [[nodiscard]] bool is_version_1() const { return profile_.header.version == 1; }

  template <class Entry>
  Entry fixed() const {
    expect(entry_.size() >= sizeof(Entry), "size");
    return decode<Entry>(entry_);
  }

  template <class Entry>
  std::string_view text_after() const {
    return until_nul(entry_.substr(sizeof(Entry)));
  }

  void expect(bool good, std::string_view field) const {
    if (!good) {
      throw Refusal(fmt::format("is corrupt: the entry at byte {} has a bad {}", at_, field));
    }
  }

  Profile& profile_;
  Ref at_ = 0;
  std::string_view entry_;
  std::map<std::tuple<std::string, std::string, uint64_t>, Ref> module_by_identity_;
  std::map<std::pair<Ref, uint32_t>, Books> books_;  // By process and tid.
};

// These entries change after they are written, so they may point past the end of what was read.
void forget_unknown_refs(Profile& profile) {
  for (auto& [ref, lock] : profile.locks) {
    lock.origin = profile.stacks.contains(lock.origin) ? lock.origin : 0;
  }
  for (auto& [ref, thread] : profile.threads) {
    Wait& wait = thread.parked;
    wait.lock = profile.locks.contains(wait.lock) ? wait.lock : 0;
    wait.stack = profile.stacks.contains(wait.stack) ? wait.stack : 0;
  }
}

// A span may be newer than the entries, or be written just now.
void add_spans(std::string& file, std::string_view ring, Header header) {
  const uint64_t slots = ring_slots(header.timeline);
  const uint64_t overwritten = excess(header.spans, slots);
  for (uint64_t age = 0; age < ring.size() / kBlock; ++age) {
    const std::string_view slot =
        ring.substr((overwritten + age) % (ring.size() / kBlock) * kBlock, kBlock);
    const auto span = decode<SpanEntry>(slot);
    if (span.head.tag == Tag::span && span.tally < header.used &&
        decode<Head>(std::string_view(file).substr(span.tally)).tag == Tag::tally) {
      file += slot;
    }
  }
  header.used = file.size();
  header.timeline = 0;
  header.dropped.spans += overwritten;
  std::memcpy(file.data(), &header, sizeof header);
}

// Grows with what arrives, not with what the header claims.
void read_more(std::FILE* stream, size_t size, std::string& to) {
  constexpr size_t kChunk = 1 << 20;
  for (const size_t end = to.size() + size; to.size() < end && std::feof(stream) == 0;) {
    const size_t had = to.size();
    to.resize(std::min(end, had + kChunk));
    to.resize(had + std::fread(&to[had], 1, to.size() - had, stream));
    if (std::ferror(stream) != 0) {
      throw Refusal("cannot be read: " + error_text());
    }
  }
}

void skip(std::FILE* stream, size_t size) {
  constexpr size_t kChunk = 1 << 16;
  if (size != 0 && std::fseek(stream, static_cast<long>(size), SEEK_CUR) != 0) {
    for (std::string unwanted; size > 0; size -= std::min(size, kChunk), unwanted.clear()) {
      read_more(stream, std::min(size, kChunk), unwanted);
    }
  }
}

}  // namespace

uint64_t Profile::duration_ns() const {
  uint64_t end = std::max({header.start_ns, header.end_ns, is_finished() ? 0 : last_reading_ns});
  for (const SpanEntry& span : spans) {
    end = is_finished() ? end : std::max(end, end_of(span));
  }
  return end - header.start_ns;
}

uint32_t checksum_of(std::string_view file) {
  auto header = decode<Header>(file);
  header.checksum = 0;
  const uLong start = crc32_z(0, reinterpret_cast<const Bytef*>(&header), sizeof header);
  file.remove_prefix(sizeof header);
  return crc32_z(start, reinterpret_cast<const Bytef*>(file.data()), file.size());
}

Profile parse_profile(std::string_view file) {
  Profile profile;
  profile.header = parse_header(file);
  if (profile.is_finished() && file.size() > profile.header.used) {
    throw Refusal("is corrupt: it goes on after its last entry");
  }
  file = file.substr(0, profile.header.used);
  profile.missing_bytes = profile.header.used - file.size();
  if (profile.is_finished() && profile.missing_bytes == 0 &&
      checksum_of(file) != profile.header.checksum) {
    throw Refusal("is corrupt: its checksum is wrong");
  }
  Parser(profile).parse(file);
  forget_unknown_refs(profile);
  return profile;
}

// The header comes first: if processes are still recording, whatever the entries below `used` refer
// to was then written before it is read. One byte more shows whether a finished file goes on.
std::string read_packed(const Fetch& fetch) {
  std::string file;
  fetch(0, sizeof(Header), file);
  const Header header = parse_header(file);
  fetch(file.size(), header.used - file.size() + (header.end_ns != 0 ? 1 : 0), file);
  if (header.timeline != 0 && file.size() == header.used) {
    std::string ring;
    fetch(header.timeline, std::min<uint64_t>(header.spans, ring_slots(header.timeline)) * kBlock,
          ring);
    add_spans(file, ring, header);
  }
  return file;
}

Profile read_profile(const std::string& path,
                     const std::function<Profile(std::string)>& parse) try {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rbe"),
                                                               std::fclose);
  struct stat status {};
  if (!stream || fstat(fileno(stream.get()), &status) != 0) {
    throw Refusal("cannot be opened: " + error_text());
  }
  (void)std::setvbuf(stream.get(), nullptr, _IONBF, 0);
  uint64_t position = 0;
  return parse(read_packed([&](uint64_t offset, size_t size, std::string& to) {
    refuse_if_oversized(offset != 0 ? status.st_size : 0);  // Unless it is no profile at all.
    skip(stream.get(), offset - position);
    read_more(stream.get(), size, to);
    position = offset + size;
  }));
} catch (const Refusal& refusal) {
  fail("'{}' {}", inert(path), refusal.what());
}

}  // namespace mw::profile
