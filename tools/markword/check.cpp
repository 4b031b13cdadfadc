// The command stays as the program's parent. It reads the events as they come, so nothing that
// happens to the program can take the report with it.
#include "tools/markword/check.hpp"

#include "tools/markword/check/analysis.hpp"
#include "tools/markword/check/family.hpp"
#include "tools/markword/check/reporter.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/profile/escapes.hpp"
#include "tools/markword/run.hpp"

namespace mw::checker {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kRoomForStacks = 128 << 20;
constexpr uint64_t kMostOfStacks = profile::timeline_in(kRoomForStacks) / 8 * 7 - (1 << 10);
constexpr uint64_t kLeastProcessBytes = 16 << 20;

// A deadlock has to last this long. Some programs use a mutex as a semaphore: a thread locks it
// twice, and another unlocks it.
constexpr Clock::duration kLastingDeadlock = 1s;

constexpr Clock::duration kBetweenLooks = 100ms;
constexpr Clock::duration kLongestNap = 8ms;  // The ring holds about twice as much.
constexpr int kShareOfLooking = 10;           // A look is followed by this many times its length.

// Nothing shows when an object that is locked by its address gives way to another, so only a
// variable is sure to be the same lock in two calls.
bool rests_on_address(const Finding& finding) {
  return (finding.kind == Kind::lock_order || finding.kind == Kind::wait_holding) &&
         std::ranges::any_of(finding.parts, [](const Part& part) {
           const LockPointer& lock = part.held.lock;
           return lock && lock->has(kByAddress) && lock->place.module == 0;
         });
}

class Session {
 public:
  Session(const Options& options, Reporter& reporter)
      : options_(options),
        reporter_(reporter),
        recording_(std::filesystem::temp_directory_path() / "markword-check.profile",
                   kRoomForStacks, options.launch.command,
                   profile::Recording::Scope::processes_only),
        variable_(recording_.publish_briefly()),
        inbox_(variable_.substr(variable_.find(':') + 1).append(kRingSuffix),
               std::max(options.max_memory / 2, kLeastProcessBytes)),
        analysis_(options.max_memory, options.any_thread, Family::own_pids),
        describer_(recording_, options.debug_dirs) {}

  // Returns the program's wait status, or nothing if there are findings.
  std::optional<int> run() {
    Variables variables = launch_variables(options_.launch, Following::on);
    variables[profile::kVariable] = variable_;
    Family family(options_.launch.command, variables,
                  [&] { recording_.note_start(options_.launch); });
    const bool has_deadlocked = follow(family);
    if (has_deadlocked) {
      family.kill_all();
    }
    const size_t left_running = family.has_members() ? Family::members().size() : 0;
    inbox_.close();
    while (read_events()) {
    }
    for (const Deadlock& deadlock : analysis_.stops().deadlocks()) {
      if (deadlock.shape == Deadlock::cycle) {
        reporter_.report(describer_.describe(deadlock.finding));
      }
    }
    analysis_.finish();
    report_findings();
    const std::optional<int> status = has_deadlocked ? std::nullopt : family.wait_status();
    return reporter_.finish(status, analysis_.coverage(), unchecked(left_running)) ? std::nullopt
                                                                                   : status;
  }

 private:
  // Until the program has ended, or is to be ended, which gives true.
  bool follow(Family& family) {
    Clock::time_point next_look = Clock::now() + kBetweenLooks;
    Clock::time_point next_review = next_look;
    while (!family.wait_status() ||
           (options_.waits_for_all && family.has_members() && !family.was_interrupted())) {
      family.attend(read_events() ? 0ms : kLongestNap);
      const Clock::time_point now = Clock::now();
      if (now < next_look) {
        continue;
      }
      const std::vector<Deadlock> deadlocks = analysis_.stops().deadlocks();
      bool is_forming = false;
      for (const Deadlock& deadlock : deadlocks) {
        if (now - deadlock.since < kLastingDeadlock) {
          is_forming |= deadlock.shape == Deadlock::cycle;
        } else if (deal_with(deadlock)) {
          return true;
        }
      }
      next_look = now + std::max(kBetweenLooks, kShareOfLooking * (Clock::now() - now));
      // A cycle that has closed is reported as a deadlock, and not first as a potential one.
      if (!is_forming && now >= next_review) {
        analysis_.review();
        next_review = now + kShareOfLooking * (Clock::now() - now);
        report_findings();
      }
    }
    return false;
  }

  // True if there may be more.
  bool read_events() {
    const Clock::time_point now = Clock::now();
    size_t count = 0;
    for (std::optional<Event> event; count < Slot::kCount / 4 && (event = inbox_.take()); ++count) {
      analysis_.hear(*event, now);
    }
    inbox_.announce(analysis_.orders_kept());
    return count == Slot::kCount / 4;
  }

  // True if the program is to be ended. Whatever is left alone is looked at again after a while.
  bool deal_with(const Deadlock& deadlock) {
    analysis_.stops().restart_clocks(deadlock.finding);
    std::set<pid_t> pids;
    for (const Part& part : deadlock.finding.parts) {
      const Process& process = *part.thread->process;
      const std::optional<Sighting> seen = Family::sight(process);
      if (!seen && part.action != Action::exits) {
        if (deadlock.shape == Deadlock::cycle) {
          reporter_.report(describer_.describe(deadlock.finding));
        }
        analysis_.stops().forget(process);
        return false;
      }
      if (seen && (seen->is_stopped ||
                   (deadlock.shape == Deadlock::standstill &&
                    seen->threads != process.running_threads + process.has_lost_main_thread))) {
        return false;
      }
      if (part.action != Action::exits) {
        pids.insert(seen->pid);
      }
    }
    if (!reporter_.report(describer_.describe(deadlock.finding))) {
      return false;
    }
    for (const pid_t pid : options_.victims == Victims::deadlocked ? pids : std::set<pid_t>()) {
      kill(pid, SIGKILL);
    }
    return options_.victims == Victims::all;
  }

  void report_findings() {
    for (const Finding& finding : analysis_.take_findings()) {
      if (options_.ignored.contains(finding.kind)) {
        continue;
      }
      if (!options_.trusts_addresses && rests_on_address(finding)) {
        has_doubts_ = has_doubts_ || reporter_.would_be_news(describer_.describe(finding));
      } else {
        reporter_.report(describer_.describe(finding));
      }
    }
  }

  std::string orders_in(Omission omission) {
    const Stack stack = describer_.stack(omission.first);
    return fmt::format("{} lock orders{}", omission.orders,
                       stack.empty() ? "" : ", the first in " + describe(*stack.front()) + ',');
  }

  Words unchecked(size_t left_running) {
    const profile::Profile& seen = describer_.read_profile();
    Words sentences = describe(find_escapes(seen));
    if (sentences.empty() && seen.processes.empty()) {
      sentences.emplace_back("anything, as the option 'only' names no program that ran");
    }
    if (seen.header.used > kMostOfStacks) {
      sentences.emplace_back("the stacks of the latest findings, as there was no room for more");
    }
    if (left_running > 0) {
      sentences.push_back(fmt::format(
          "what {} that the program left running will do; --wait-for-all waits for them",
          left_running == 1 ? "the process" : fmt::format("the {} processes", left_running)));
    }
    if (has_doubts_) {
      sentences.emplace_back(
          "a possible deadlock on objects that are locked by address, as their memory may have "
          "been reused; --trust-addresses reports it");
    }
    if (const uint32_t threads = inbox_.unchecked_threads(); threads > 0) {
      sentences.push_back(fmt::format(
          "{} threads, from when their process had no more memory for holds; see --max-memory",
          threads));
    }
    if (const std::optional<Omission>& omission = analysis_.past_limit()) {
      sentences.push_back(fmt::format(
          "{} and the conditions, from when the limit of {} MiB was reached; see --max-memory",
          orders_in(*omission), options_.max_memory >> 20));
    }
    if (const Omission omission = analysis_.unsearched(); omission.orders > 0) {
      sentences.push_back(fmt::format("some of the cycles through {} as there were too many to try",
                                      orders_in(omission)));
    }
    return sentences;
  }

  const Options& options_;
  Reporter& reporter_;
  profile::Recording recording_;
  std::string variable_;
  Inbox inbox_;
  Analysis analysis_;
  Describer describer_;
  bool has_doubts_ = false;
};

}  // namespace
}  // namespace mw::checker

int mw::check_program(const checker::Options& options) {
  if (!find_program(options.launch.command.front())) {
    exec_program(options.launch.command, {});  // Says why not, before a report is overwritten.
  }
  checker::Reporter reporter(options);
  const std::optional<int> status = checker::Session(options, reporter).run();
  return status ? checker::pass_on(*status) : checker::kFoundSomething;
}
