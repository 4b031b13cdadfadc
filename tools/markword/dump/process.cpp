#include "tools/markword/dump/process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "tools/markword/dump/permission.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/program.hpp"
#include "tools/markword/text.hpp"

namespace mw::dump {

std::string proc_file(pid_t tid, const char* name) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/{}/{}", tid, name)).rdbuf();
  return text.str();
}

std::string status_field(pid_t tid, const std::string& name) {
  for (const std::string& line : split(proc_file(tid, "status"), "\n")) {
    if (line.starts_with(name + ":\t")) {
      return line.substr(name.size() + 2);
    }
  }
  return {};
}

std::string thread_name(pid_t tid) {
  const std::string line = proc_file(tid, "comm");
  return inert(line.substr(0, line.size() - 1), "\"");
}

pid_t inner_tid(pid_t tid) {
  const Words ids = split(status_field(tid, "NSpid"), "\t");
  return ids.empty() ? tid : std::stoi(ids.back());
}

bool has_exited(pid_t tid) {
  const std::string state = status_field(tid, "State");
  return state.empty() || state.front() == 'Z' || state.front() == 'X';
}

Process::Process(pid_t id) : pid_(id) {
  const std::string group = status_field(id, "Tgid");
  if (group.empty() && (kill(id, 0) == 0 || errno == EPERM)) {
    fail("cannot see process {}: /proc is not mounted, or hides other users' processes", id);
  }
  if (group.empty()) {
    fail("there is no process {}: it has exited, or that is its id in another container", id);
  }
  if (status_field(id, "Kthread") == "1") {
    fail("process {} is a thread of the kernel", id);
  }
  pid_ = std::stoi(group);
  memory_ = open(fmt::format("/proc/{}/mem", live_thread()).c_str(), O_RDONLY | O_CLOEXEC);
  if (memory_ < 0) {
    fail_to_inspect(errno);
  }
}

Process::~Process() { close(memory_); }

std::vector<pid_t> Process::threads() const {
  std::vector<pid_t> threads;
  std::error_code gone;
  for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid_), gone), end;
       task != end; task.increment(gone)) {
    if (const pid_t tid = std::stoi(task->path().filename()); tid != pid_ || !has_exited(tid)) {
      threads.push_back(tid);
    }
  }
  return threads;
}

pid_t Process::live_thread() const {
  const std::vector<pid_t> live = threads();
  if (live.empty()) {
    fail("process {} has exited", pid_);
  }
  return live.front();
}

// The descriptor stays with the old address space. While that lasts, the first page is an error.
bool Process::has_ended() const {
  char byte = 0;
  return pread(memory_, &byte, 1, 0) == 0;
}

bool Process::read(uintptr_t address, void* buffer, size_t size) const {
  return pread(memory_, buffer, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
}

void Process::fail_to_inspect(int error) const {
  if (error != EACCES && error != EPERM) {
    fail("cannot inspect process {}: {}", pid_, error_text(error));
  }
  fail("no permission to inspect process {}: {}", pid_, explain_refusal(live_thread()));
}

}  // namespace mw::dump
