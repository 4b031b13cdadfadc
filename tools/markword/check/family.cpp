#include "tools/markword/check/family.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "tools/markword/failure.hpp"
#include "tools/markword/process_table.hpp"

namespace mw::checker {
namespace {

std::vector<Sighting> sight_all(const std::vector<pid_t>& pids) {
  std::vector<Sighting> sightings;
  for (const pid_t pid : pids) {
    std::map<std::string, Words> status;
    std::ifstream file(fmt::format("/proc/{}/status", pid));
    for (std::string line; std::getline(file, line);) {
      status[line.substr(0, line.find(':'))] = split(line, " \t");
    }
    const Words& ids = status[status.contains("NSpid") ? "NSpid" : "Pid"];
    if (ids.size() > 1 && status["Threads"].size() > 1) {
      const std::string& state = status["State"].at(1);
      sightings.push_back({pid, static_cast<uint32_t>(std::stoul(ids.back())),
                           static_cast<uint32_t>(std::stoul(status["Threads"][1])),
                           state == "T" || state == "t"});
    }
  }
  return sightings;
}

// What a terminal sends, the program has had too. What it sends to its parent is not for itself.
bool is_for_program(const siginfo_t& sent, pid_t program) {
  return sent.si_code == SI_KERNEL ? sent.si_signo == SIGHUP || sent.si_signo == SIGALRM
                                   : sent.si_pid != program;
}

}  // namespace

Family::Family(const Words& command, const Variables& variables,
               const std::function<void()>& prepare) {
  sigset_t mask{};
  sigemptyset(&attended_);
  for (const int number :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPWR}) {
    sigaddset(&attended_, number);
  }
  pthread_sigmask(SIG_BLOCK, &attended_, &mask);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // If ignored, there would be no status.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  program_ = fork();
  if (program_ < 0) {
    fail("cannot start a process: {}", error_text());
  }
  if (program_ > 0) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    return;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  (void)std::signal(SIGCHLD, on_child);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  try {
    prepare();
    exec_program(command, variables);
  } catch (const std::exception& error) {
    warn("{}", error.what());
    const auto* failure = dynamic_cast<const Failure*>(&error);
    _exit(failure != nullptr ? failure->status() : kOwnFailure);
  }
}

void Family::attend(Clock::duration limit) {
  const timespec time{0, std::chrono::nanoseconds(limit).count()};
  siginfo_t sent{};
  if (sigtimedwait(&attended_, &sent, &time) < 0) {
    return;
  }
  if (sent.si_signo == SIGCHLD) {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      wait_status_ = ended == program_ && !wait_status_ ? status : wait_status_;
    }
    has_members_ = ended == 0;
  } else if (wait_status_) {
    was_interrupted_ |= sent.si_signo != SIGWINCH;
  } else if (is_for_program(sent, program_)) {
    kill(program_, sent.si_signo);
  }
}

std::vector<pid_t> Family::members() {
  std::vector<pid_t> pids = family_of(getpid());
  pids.erase(pids.begin());
  return pids;
}

std::set<uint32_t> Family::own_pids() {
  std::set<uint32_t> pids;
  for (const Sighting& member : sight_all(members())) {
    pids.insert(member.own_pid);
  }
  return pids;
}

std::optional<Sighting> Family::sight(const Process& process) {
  const std::vector<Sighting> all = sight_all(members());
  const auto member = std::ranges::find(all, process.pid, &Sighting::own_pid);
  return member != all.end() ? std::optional(*member) : std::nullopt;
}

// Parents first, and again for what was forked meanwhile. One that we may not signal is left.
void Family::kill_all() {
  for (bool has_killed = true; has_killed;) {
    has_killed = false;
    for (const pid_t pid : members()) {
      has_killed |= kill(pid, SIGKILL) == 0;
    }
    attend(std::chrono::milliseconds(10));
  }
}

int pass_on(int wait_status) {
  if (WIFEXITED(wait_status)) {
    return WEXITSTATUS(wait_status);
  }
  const int number = WTERMSIG(wait_status);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, number);
  prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the program's.
  (void)std::signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  (void)raise(number);
  return 128 + number;
}

}  // namespace mw::checker
