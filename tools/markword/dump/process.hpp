// Another process, as /proc shows it. Threads can go at any moment, so most answers are optional.
#pragma once

#include <sys/types.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mw::dump {

// The contents of /proc/TID/NAME, or nothing.
std::string proc_file(pid_t tid, const char* name);

// A value in /proc/TID/status, or nothing.
std::string status_field(pid_t tid, const std::string& name);

// Inert text.
std::string thread_name(pid_t tid);

// The id that the thread knows itself by, which is another in a PID namespace.
pid_t inner_tid(pid_t tid);

bool has_exited(pid_t tid);

class Process {
 public:
  // Takes the id of any of its threads. Throws if it is gone, or is not ours to look at.
  explicit Process(pid_t id);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }

  // In order of creation, less those that have exited.
  [[nodiscard]] std::vector<pid_t> threads() const;

  // One that can stand for the process in /proc, which the first thread cannot once it has exited.
  [[nodiscard]] pid_t live_thread() const;

  // Whether the program that we first saw has ended, by an exit or an exec.
  [[nodiscard]] bool has_ended() const;

  bool read(uintptr_t address, void* buffer, size_t size) const;

  template <class T>
  [[nodiscard]] std::optional<T> read(const T* remote) const {
    std::array<std::byte, sizeof(T)> bytes{};
    return read(reinterpret_cast<uintptr_t>(remote), bytes.data(), bytes.size())
               ? std::optional(std::bit_cast<T>(bytes))
               : std::nullopt;
  }

  // Throws, with the cause of a missing permission.
  [[noreturn]] void fail_to_inspect(int error) const;

 private:
  pid_t pid_;
  int memory_ = -1;
};

}  // namespace mw::dump
