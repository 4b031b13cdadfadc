#include "tools/markword/compare/job.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "tools/markword/failure.hpp"
#include "tools/markword/process_table.hpp"

namespace mw::compare {
namespace {

constexpr size_t kOutputKept = 8 << 20;

// Has the keeper kill the job. Programs send the usual signals to their whole group.
const int kKillAll = SIGRTMAX;

struct Pipe {
  OwnedDescriptor out;  // It does not block.
  OwnedDescriptor in;
};

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail("cannot make a pipe: {}", error_text());
  }
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {OwnedDescriptor(ends[0]), OwnedDescriptor(ends[1])};
}

double in_seconds(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

// Where our input stood before the first run. Negative if it cannot be read again.
off_t input_start() {
  static const off_t start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  return start;
}

void connect_streams(const Task& task, int output) {
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (!task.reads_input || input_start() < 0 || lseek(STDIN_FILENO, input_start(), SEEK_SET) < 0) {
    dup2(null, STDIN_FILENO);
  }
  if (task.shows_stdout_on >= 0 && !task.keeps_stdout) {
    dup2(task.shows_stdout_on, STDOUT_FILENO);
  } else {
    dup2(task.keeps_stdout ? output : null, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
  }
}

[[noreturn]] void become(const Task& task, int output, const sigset_t& mask) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  connect_streams(task, output);
  try {
    task.prepare();
    exec_program(task.command, task.variables);
  } catch (const Failure& failure) {
    warn("{}", failure.what());
    _exit(failure.status());
  } catch (const std::exception& error) {
    warn("{}", error.what());
    _exit(kOwnFailure);
  }
}

// In rounds, as they may be starting others meanwhile.
void kill_descendants() {
  for (bool any = true; any; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    any = false;
    for (const pid_t pid : family_of(getpid())) {
      if (pid == getpid()) {
        continue;
      }
      if (kill(pid, SIGKILL) == 0) {
        any = true;
      } else if (errno == EPERM) {
        warn("cannot end process {}: {}", pid, error_text());
      }
    }
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
}

// The keeper's life. It starts with every signal blocked, and closes `starting` once it has a
// child.
void keep(const Task& task, pid_t parent, int news, int output, OwnedDescriptor starting,
          const sigset_t& mask) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, kKillAll);
  if (getppid() != parent) {
    return;
  }
  if (task.is_server) {
    setpgid(0, 0);
  }
  const auto start = std::chrono::steady_clock::now();
  const pid_t first = fork();
  if (first == 0) {
    become(task, output, mask);
  }
  if (first < 0) {
    warn("cannot run '{}': {}", task.command.front(), error_text());
    return;
  }
  starting = OwnedDescriptor();
  sigset_t awaited{};
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, kKillAll);
  for (;;) {
    int status = 0;
    rusage usage{};
    const pid_t pid = wait4(-1, &status, WNOHANG, &usage);
    if (pid < 0) {
      return;
    }
    if (pid > 0) {
      const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
      const Exit exit{pid == first, status, wall.count(),
                      in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime),
                      static_cast<double>(usage.ru_maxrss) * 1024};
      std::ignore = write(news, &exit, sizeof exit);
    } else if (sigwaitinfo(&awaited, nullptr) == kKillAll) {
      return kill_descendants();
    }
  }
}

}  // namespace

bool Exit::is_crash() const {
  return WIFSIGNALED(status) && WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGKILL &&
         WTERMSIG(status) != SIGPIPE;
}

std::string Exit::describe() const {
  return WIFSIGNALED(status) ? fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                                           strsignal(WTERMSIG(status)))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

Job::Job(const Task& task, const sigset_t& mask)
    : is_server_(task.is_server), shows_output_on_(task.shows_stdout_on) {
  input_start();
  Pipe news = open_pipe();
  Pipe output = open_pipe();
  Pipe starting = open_pipe();
  const pid_t parent = getpid();
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  keeper_ = fork();
  if (keeper_ == 0) {
    // With no reader left, a write fails and does not block. No exception may reach our callers.
    close(news.out.release());
    close(output.out.release());
    [&]() noexcept {
      keep(task, parent, news.in.get(), output.in.get(), std::move(starting.in), mask);
    }();
    _exit(0);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (keeper_ < 0) {
    fail("cannot run '{}': {}", task.command.front(), error_text());
  }
  news_ = std::move(news.out);
  pipe_ = std::move(output.out);
  // Until then there is no process to send a signal to.
  starting.in = OwnedDescriptor();
  for (pollfd closed{starting.out.get(), POLLIN, 0}; poll(&closed, 1, -1) < 0 && errno == EINTR;) {
  }
}

std::array<pollfd, 2> Job::descriptors() const {
  return {{{news_.get(), POLLIN, 0}, {pipe_.get(), POLLIN, 0}}};
}

void Job::read_output() {
  std::array<char, 1 << 16> piece;  // All that a pipe holds.
  const ssize_t length = read(pipe_.get(), piece.data(), piece.size());
  if (length == 0) {
    pipe_ = OwnedDescriptor();
  }
  if (length <= 0) {
    return;
  }
  if (shows_output_on_ >= 0) {
    std::ignore = write(shows_output_on_, piece.data(), length);
  }
  if (output_.size() > 2 * kOutputKept) {
    output_.erase(0, output_.size() - kOutputKept);
  }
  output_.append(piece.data(), length);
}

void Job::note(const Exit& exit) {
  const bool has_daemonised = is_server_ && exit_ && (!exit_->is_first || exit_->is_success());
  if (exit.is_first || (has_daemonised && !exit_->is_crash())) {
    exit_ = exit;
  }
}

void Job::collect() {
  Exit exit{};
  ssize_t length = 0;
  while ((length = read(news_.get(), &exit, sizeof exit)) > 0) {
    note(exit);
  }
  read_output();
  if (length == 0) {
    kill();
  }
}

std::vector<pid_t> Job::processes() const {
  return is_over() ? std::vector<pid_t>() : family_of(keeper_);
}

void Job::send(int signal) const {
  for (const pid_t pid : processes()) {
    ::kill(pid, signal);
  }
}

void Job::kill() {
  if (is_over()) {
    return;
  }
  news_ = OwnedDescriptor();
  pipe_ = OwnedDescriptor();
  ::kill(keeper_, kKillAll);
  waitpid(keeper_, nullptr, 0);
  if (!exit_) {
    exit_ = Exit{.is_first = true, .status = SIGKILL, .wall = 0, .cpu = 0, .memory = 0};
  }
}

}  // namespace mw::compare
