// Only the runtime's own variables and its thread records are written to. Those are never unmapped,
// and the descriptor stays with the address space that it was opened for, even across an exec.
#include "tools/markword/window/lease.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <filesystem>

#include "tools/markword/process_table.hpp"
#include "tools/markword/profile/watch.hpp"

namespace mw::window {
namespace {

using profile::clock_time;
using profile::WindowControl;

struct NotOpen : std::exception {};

uint64_t number_in_status(pid_t tid, const std::string& name) {
  return std::strtoull(dump::status_field(tid, name).c_str(), nullptr, 10);
}

// A filter that came by a bare system call would kill the process for mapping memory.
void refuse_unknown_filters(const dump::Process& process, uint64_t known) {
  for (const pid_t tid : process.threads()) {
    if (number_in_status(tid, "Seccomp") != 0 &&
        std::max<uint64_t>(number_in_status(tid, "Seccomp_filters"), 1) > known) {
      fail(
          "process {} has entered a seccomp sandbox in a way that the runtime did not see, so "
          "recording might kill it; record it from its start instead",
          process.pid());
    }
  }
}

template <size_t Size>
void copy_link(pid_t tid, const char* name, std::string_view suffix, std::array<char, Size>& to) {
  constexpr std::string_view kDeleted = " (deleted)";
  const std::string directory = fmt::format("/proc/{}/", tid);
  std::error_code ignored;
  std::string target = std::filesystem::read_symlink(directory + name, ignored);
  target.resize(target.size() - (target.ends_with(kDeleted) ? kDeleted.size() : 0));
  target.append(suffix).copy(to.data(), Size - 1);
}

profile::Program program_of(const dump::Process& process) {
  constexpr Nanos kTick = 10 * kMillisecond;
  profile::Program program{};
  copy_link(process.live_thread(), "exe", "", program.path);
  copy_link(process.live_thread(), "cwd", "/", program.load.directory);
  program.load.unix_ns = clock_time(CLOCK_REALTIME) - clock_time(CLOCK_BOOTTIME) +
                         (start_of_process(process.pid()).value_or(0) + 1) * kTick;
  return program;
}

}  // namespace

Lease::Lease(const dump::Process& process, const Descriptor& runtime)
    : process_(process),
      runtime_(runtime),
      memory_(
          open(fmt::format("/proc/{}/mem", process.live_thread()).c_str(), O_RDWR | O_CLOEXEC)) {
  if (!memory_) {
    process.fail_to_inspect(errno);
  }
  if (flock(memory_.get(), LOCK_EX | LOCK_NB) != 0) {
    fail("process {} is being recorded by another 'markword record -p'", process.pid());
  }
  control_ = read_control().value_or(WindowControl{});
  if (control_.is_in_file != 0) {
    fail(
        "process {} is being recorded in a file already: see {} in /proc/{}/environ, and read "
        "that file with 'markword report'",
        process.pid(), profile::kVariable, process.pid());
  }
  if (control_.is_recording == nullptr) {
    fail("the runtime in process {} has not started yet", process.pid());
  }
  refuse_unknown_filters(process, control_.known_filters);
  program_ = program_of(process);
}

Lease::~Lease() {
  if (const auto control = read_control(); control && control->request.serial == serial_) {
    write(&runtime_.window->request.lease_end, 0);
  }
}

template <class T>
void Lease::write(const T* remote, const std::type_identity_t<T>& value) {
  const auto address = static_cast<off_t>(reinterpret_cast<uintptr_t>(remote));
  // If the process has ended, the caller soon finds out.
  if (pwrite(memory_.get(), &value, sizeof value, address) < 0 && serial_ == 0) {
    process_.fail_to_inspect(errno);
  }
}

std::optional<WindowControl> Lease::read_control() const { return process_.read(runtime_.window); }

// A killed command may have left its lease, which must not come to life again.
void Lease::begin(const profile::Header& header, uint64_t bytes) {
  const WindowControl::Request* request = &runtime_.window->request;
  write(&request->lease_end, 0);
  write(control_.program, program_);
  write(&request->header, header);
  write(&request->bytes, bytes);
  tell_of_early_waiters({});
  serial_ = header.start_unix_ns;
  write(&request->serial, serial_);
  renew();
  detour_threads();
}

bool Lease::renew() {
  const std::optional<WindowControl> control = read_control();
  if (control && control->status.refused == serial_) {
    fail(
        "process {} cannot map memory for the profile: it has reached a limit, or is both in a "
        "sandbox and pinned by mlockall; --max-size asks for less",
        process_.pid());
  }
  if (!control || control->request.serial != serial_ ||
      (control->status.answered == serial_ && control->status.open != serial_)) {
    return false;
  }
  write(&runtime_.window->request.lease_end, clock_time(CLOCK_REALTIME) + profile::kLease);
  write(control_.is_recording, true);
  return true;
}

void Lease::detour_threads() {
  dump::for_each_remote_item(process_, runtime_.threads,
                             [&](Handle, const ThreadRecord& copy, const ThreadRecord* remote) {
                               if (copy.life != 0 && copy.detour != ThreadRecord::kDetour) {
                                 write(&remote->detour, ThreadRecord::kDetour);
                               }
                             });
}

void Lease::tell_of_early_waiters(const Early& early) {
  early_ = early;
  write(&runtime_.window->early, early);
}

void Lease::forget_early_waiters_but(const Early& remaining) {
  for (size_t i = 0; i < early_.size(); ++i) {
    if (std::ranges::count(remaining, early_[i].object, &profile::EarlyWaiters::object) == 0) {
      write(&runtime_.window->early[i].count, 0);
    }
  }
}

std::optional<std::string> Lease::copy() const try {
  return profile::read_packed([&](uint64_t offset, size_t size, std::string& to) {
    const auto memory_if_open = [&]() -> uintptr_t {
      const std::optional<WindowControl> control = read_control();
      return control && control->status.open == serial_
                 ? reinterpret_cast<uintptr_t>(control->status.memory)
                 : 0;
    };
    const uintptr_t memory = memory_if_open();
    to.resize(to.size() + size);
    if (memory == 0 || !process_.read(memory + offset, &to[to.size() - size], size) ||
        memory_if_open() == 0) {
      throw NotOpen();
    }
  });
} catch (const NotOpen&) {
  return std::nullopt;
}

}  // namespace mw::window
