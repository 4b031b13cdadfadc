#include "tools/markword/profile/watch.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include "futex/clock.hpp"
#include "lib/observe/profile/clock.hpp"
#include "lib/observe/profile/schedule.hpp"
#include "tools/markword/dump/process.hpp"
#include "tools/markword/elf_file.hpp"
#include "tools/markword/process_table.hpp"
#include "tools/markword/profile/draft.hpp"

namespace mw::profile {
namespace {

// A pid in a profile may be of another namespace, or have gone to another process.
bool has_mapped(pid_t pid, const struct stat& file) {
  return dump::proc_file(pid, "maps").find(fmt::format(" {} ", file.st_ino)) != std::string::npos;
}

std::string with_current_readings(const Profile& profile, std::string bytes,
                                  const std::string& path) {
  std::map<pid_t, Ref> latest;
  for (const auto& [ref, process] : profile.processes) {
    latest[static_cast<pid_t>(process.pid)] = ref;
  }
  const Nanos ahead = clock_offset(profile.header, read_instant(clock_time));
  Draft draft(std::move(bytes));
  struct stat file {};
  for (const auto& [pid, process] : latest) {
    if (stat(path.c_str(), &file) == 0 && has_mapped(pid, file)) {
      for (ScheduleEntry reading : read_schedules(pid, ahead)) {
        reading.process = process;
        draft.add(reading);
        if (const std::string place = place_of_sleep(static_cast<pid_t>(reading.tid));
            !place.empty()) {
          draft.add(sleep_entry(process, reading.tid, place, 1));
        }
      }
    }
  }
  return draft.bytes();
}

void find_files_of_window(Profile& profile) {
  const auto is_at = [](const Module& module, const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) &&
           ElfFile(path).build_id() == module.build_id;
  };
  for (auto& [ref, module] : profile.modules) {
    const std::string inside = fmt::format("/proc/{}/root{}", profile.header.pid, module.path);
    if (!module.build_id.empty() && !is_at(module, module.path) && is_at(module, inside)) {
      module.path = inside;
    }
  }
}

}  // namespace

Nanos clock_time(clockid_t clock) {
  timespec time{};
  system_call(SYS_clock_gettime, clock, &time);  // Not libc's, which a preload may fake.
  return to_nanos(time);
}

std::vector<ScheduleEntry> read_schedules(pid_t pid, Nanos ahead) {
  std::vector<ScheduleEntry> readings;
  std::error_code gone;
  for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), gone), end;
       task != end; task.increment(gone)) {
    if (auto reading = read_schedule(task->path().native() + '/', clock_time(CLOCK_BOOTTIME),
                                     clock_time(CLOCK_MONOTONIC) + ahead)) {
      reading->tid = std::stoi(task->path().filename());
      readings.push_back(*reading);
    }
  }
  return readings;
}

// The compiler's copies of a function have names like "poll_schedule_timeout.constprop.0".
std::string place_of_sleep(pid_t tid) {
  const std::string name = dump::proc_file(tid, "wchan");
  return name != "0" ? name.substr(0, name.find('.')) : "";
}

SleepEntry sleep_entry(Ref process, uint32_t tid, std::string_view place, uint64_t count) {
  SleepEntry entry{{}, process, tid, {}, count};
  place.copy(entry.name.data(), entry.name.size() - 1);
  return entry;
}

std::chrono::milliseconds Watch::look() {
  pace_.if_due([&] {
    if (Header header{}; pread(descriptor_, &header, sizeof header, 0) == sizeof header) {
      find_processes(header);
      update(header);
    }
  });
  return pace_.time_left();
}

// An entry that is not complete gets until the next look.
void Watch::find_processes(const Header& header) {
  std::string entries(header.used - std::min(header.used, searched_), '\0');
  struct stat file {};
  if (header.used > kMaxBytes || fstat(descriptor_, &file) != 0 ||
      pread(descriptor_, entries.data(), entries.size(), static_cast<off_t>(searched_)) < 0) {
    return;
  }
  for (const uint64_t first = searched_; searched_ + kBlock <= header.used;) {
    ProcessEntry entry{};
    std::memcpy(&entry, &entries[searched_ - first], sizeof entry);
    if (entry.head.tag == Tag::unwritten && std::exchange(stuck_at_, searched_) != searched_) {
      return;
    }
    const auto pid = static_cast<pid_t>(entry.pid);
    if (entry.head.tag == Tag::process) {
      const std::optional<uint64_t> started = start_of_process(pid);
      if (started && has_mapped(pid, file)) {
        watched_[pid] = {static_cast<Ref>(searched_), *started, {}};
      }
    }
    searched_ += std::max<uint64_t>(entry.head.size, kBlock);
  }
}

void Watch::Notes::update(Space& space, ScheduleEntry latest) {
  latest.head = {kBlock, Tag::schedule};
  if (reading != 0) {
    space.at<ScheduleEntry>(reading) = latest;
  } else {
    reading = space.append(latest, Room::thread);
  }
  if (const std::string place = place_of_sleep(static_cast<pid_t>(latest.tid)); !place.empty()) {
    if (Ref& sleep = sleeps[place]; sleep != 0) {
      ++space.at<SleepEntry>(sleep).count;
    } else {
      sleep = space.append(sleep_entry(latest.process, latest.tid, place, 1), Room::thread);
    }
  }
}

// Only to take room does it need the file mapped.
void Watch::update(const Header& header) {
  std::erase_if(watched_,
                [](const auto& row) { return start_of_process(row.first) != row.second.started; });
  const auto size = static_cast<size_t>(lseek(descriptor_, 0, SEEK_END));
  if (watched_.empty() || header.timeline != timeline_in(size)) {
    return;
  }
  void* const base = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (base == MAP_FAILED) {
    return;
  }
  madvise(base, size, MADV_RANDOM);
  Space space(static_cast<char*>(base), size);
  for (auto& [pid, watched] : watched_) {
    auto earlier = std::exchange(watched.threads, {});
    for (ScheduleEntry reading : read_schedules(pid)) {
      reading.process = watched.process;
      Notes& notes = watched.threads[reading.tid] = std::move(earlier[reading.tid]);
      notes.update(space, reading);
    }
  }
  munmap(base, size);
}

Profile read_current_profile(const std::string& path) {
  return read_profile(path, [&](std::string bytes) {
    Profile profile = parse_profile(bytes);
    if (!profile.is_finished() && profile.missing_bytes == 0) {
      profile = parse_profile(with_current_readings(profile, std::move(bytes), path));
    }
    if (profile.header.source == Source::window) {
      find_files_of_window(profile);
    }
    return profile;
  });
}

}  // namespace mw::profile
