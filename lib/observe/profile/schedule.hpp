// The kernel's account of a thread's time, from /proc. The runtime and the command both read it.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <optional>

#include "arch/port.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::profile {

// One of the small files in a thread's directory. Empty if the thread has gone.
class ProcFile {
 public:
  ProcFile(std::string_view directory, std::string_view name) {
    std::ranges::copy(name, std::ranges::copy(directory, bytes_.data()).out);
    if (const long file = system_call(SYS_openat, AT_FDCWD, bytes_.data(), O_RDONLY | O_CLOEXEC);
        file >= 0) {
      size_ = std::max(system_call(SYS_read, file, bytes_.data(), bytes_.size()), 0L);
      system_call(SYS_close, file);
    }
  }

  // What stands between the outermost parentheses.
  [[nodiscard]] std::string_view name() const {
    const char* open = std::find(bytes_.data(), numbers(), '(');
    return open + 1 < numbers() ? std::string_view(open + 1, numbers() - 1) : std::string_view();
  }

  // Counts from the end of the name, if there is one. 0 if there is no such number.
  [[nodiscard]] uint64_t field(size_t index) const {
    uint64_t number = 0;
    for (const char letter : std::string_view(numbers(), bytes_.data() + size_)) {
      if (letter <= ' ' && index-- == 0) {
        break;
      }
      number = index == 0 && letter > ' ' ? number * 10 + (letter - '0') : 0;
    }
    return number;
  }

 private:
  [[nodiscard]] const char* numbers() const {
    return bytes_.data() + (std::string_view(bytes_.data(), size_).rfind(')') + 1);
  }

  std::array<char, 512> bytes_{};
  size_t size_ = 0;
};

// Takes a directory with its final slash, and a reading of CLOCK_BOOTTIME and one of the profile's
// clock. Leaves the process and the tid to the caller. The kernel gives a thread's birth only to a
// tick, and we take the end of that, so as never to make up blocking.
inline std::optional<ScheduleEntry> read_schedule(std::string_view directory, Nanos since_boot,
                                                  Nanos now) {
  constexpr size_t kStartField = 20;
  constexpr Nanos kTick = 10 * kMillisecond;
  const ProcFile times(directory, "schedstat");
  const ProcFile status(directory, "stat");
  if (times.field(2) == 0 ||
      status.field(kStartField + 1) == 0) {  // Has it run, and has it memory?
    return std::nullopt;
  }
  const Nanos age = since_boot - std::min(since_boot, (status.field(kStartField) + 1) * kTick);
  ScheduleEntry entry{};
  std::copy_n(status.name().data(), std::min(status.name().size(), entry.name.size() - 1),
              entry.name.data());
  entry.born_ns = now - std::min(age, now - 1);
  entry.read_ns = now;
  entry.running_ns = times.field(0);
  entry.runnable_ns = times.field(1);
  return entry;
}

}  // namespace mw::profile
