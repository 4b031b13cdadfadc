// The process may end at any moment, and take its memory with it. So the profile is copied again
// and again, and the last copy counts.
#include "tools/markword/window/window.hpp"

#include <csignal>
#include <thread>

#include "lib/observe/profile/clock.hpp"
#include "tools/markword/process_table.hpp"
#include "tools/markword/profile/watch.hpp"
#include "tools/markword/window/early_waits.hpp"
#include "tools/markword/window/lease.hpp"

namespace mw::window {
namespace {

using namespace profile;
using namespace std::chrono_literals;

// One part in so many of a CPU. What comes after the last copy is lost if the process ends.
constexpr int kCopyingShare = 50;

// From now on, the signals that would end us end only the recording.
class Interruptions {
 public:
  Interruptions() {
    sigemptyset(&signals_);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
      struct sigaction action {};
      if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
        sigaddset(&signals_, signal);
      }
    }
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // False if one has come.
  [[nodiscard]] bool sleep(Nanos length) const {
    const timespec time{0, static_cast<long>(length)};
    return sigtimedwait(&signals_, nullptr, &time) < 0;
  }

 private:
  sigset_t signals_{};
};

class Window {
 public:
  Window(const dump::Process& process, const Descriptor& runtime)
      : process_(process), lease_(process, runtime), early_(process, runtime) {
    command_ = dump::proc_file(process.live_thread(), "cmdline");
    std::ranges::replace(command_, '\0', ' ');
    command_.erase(command_.find_last_not_of(' ') + 1);
  }

  void open(uint64_t bytes) {
    header_ = new_header(Source::window, bytes, clock_time);
    header_.pid = process_.pid();
    header_.pid_started = start_of_process(process_.pid()).value_or(0);
    header_.pid_namespace = own_pid_namespace();
    lease_.begin(header_, bytes);
    look_at_threads();
    for (auto [tid, reading] : readings_) {
      reading.born_ns = 0;
      baselines_.push_back(reading);
    }
    std::this_thread::sleep_for(2ms);  // For a thread that had just missed the recorder to park.
    early_.find();
    look_at_threads();
    lease_.tell_of_early_waiters(early_.waiters());
    early_.unwind([&] { lease_.renew(); });
  }

  [[nodiscard]] Nanos age() const { return clock_time(CLOCK_MONOTONIC) - header_.start_ns; }

  // False if there is nothing more to record.
  bool go_on(bool is_last) {
    if (is_last) {
      looking_.hurry();
      copying_.hurry();
    }
    try {
      looking_.if_due([&] { look_at_threads(); });
      detouring_.if_due([&] { lease_.detour_threads(); });
      copying_.if_due([&] { take_copy(); });
    } catch (const std::runtime_error&) {
      if (!process_.has_ended()) {
        throw;
      }
    }
    return lease_.renew();
  }

  [[nodiscard]] std::string result() const;

 private:
  void look_at_threads() {
    const std::vector<ScheduleEntry> readings = read_schedules(process_.pid());
    for (ScheduleEntry reading : readings) {
      const auto tid = static_cast<pid_t>(reading.tid);
      const auto known = readings_.find(tid);
      reading.tid = known != readings_.end() ? known->second.tid : dump::inner_tid(tid);
      readings_[tid] = reading;
      if (const std::string place = place_of_sleep(tid); !place.empty()) {
        ++sleeps_[{reading.tid, place}];
      }
    }
    if (early_.look(readings)) {
      lease_.forget_early_waiters_but(early_.waiters());
    }
  }

  void take_copy() {
    const Nanos now = clock_time(CLOCK_MONOTONIC);
    if (std::optional<std::string> copy = lease_.copy()) {
      copy_ = std::move(*copy);
      end_ns_ = clock_time(CLOCK_MONOTONIC);
    } else if (copy_.empty() && !process_.has_ended()) {
      end_ns_ = now;
    }
  }

  const dump::Process& process_;
  Lease lease_;
  EarlyWaits early_;
  std::string command_;
  Header header_{};
  Pace looking_{kWatchPeriod};
  Pace copying_{kWatchPeriod, kCopyingShare};
  Pace detouring_{100ms};
  std::vector<ScheduleEntry> baselines_;
  std::map<pid_t, ScheduleEntry> readings_;  // The latest, by our ids and with the process's own.
  std::string copy_;                         // Empty while no thread has come to the recorder.
  std::map<std::pair<uint32_t, std::string>, uint64_t> sleeps_;  // By its ids, and by place.
  Nanos end_ns_ = 0;
};

std::string Window::result() const {
  Draft draft = copy_.empty() ? Draft(header_) : Draft(copy_);
  draft.header().timeline = 0;
  if (copy_.empty()) {
    draft.add(ProcessEntry{{}, header_.pid, 0}, lease_.program().path.data());
  }
  draft.add(CommandEntry{}, command_);
  const Profile profile = parse_profile(draft.bytes());
  if (profile.processes.empty()) {
    throw Refusal("is corrupt: it has no process");
  }
  const Ref process = profile.processes.begin()->first;

  std::map<uint32_t, Ref> threads;
  for (const auto& [ref, thread] : profile.threads) {
    threads[thread.tid] = ref;
    Wait& parked = draft.at<ThreadEntry>(ref).parked;  // It may point past the copy.
    parked.lock = profile.locks.contains(parked.lock) ? parked.lock : 0;
    parked.stack = profile.stacks.contains(parked.stack) ? parked.stack : 0;
  }
  for (auto [tid, reading] : readings_) {
    if (!threads.contains(reading.tid)) {
      threads[reading.tid] =
          draft.add(ThreadEntry{{}, process, reading.tid, reading.name, {}, 0, 0, 0});
    }
    reading.process = process;
    reading.born_ns = std::max(reading.born_ns, header_.start_ns);
    draft.add(reading);
  }
  for (ScheduleEntry baseline : baselines_) {
    baseline.process = process;
    draft.add(baseline);
  }
  for (const auto& [sleep, count] : sleeps_) {
    draft.add(sleep_entry(process, sleep.first, sleep.second, count));
  }

  early_.add_to(draft, profile, threads);
  const Nanos end_ns = std::max(end_ns_, header_.start_ns + 1);
  for (const auto& [tid, ref] : threads) {
    if (const ThreadEntry thread = draft.at<ThreadEntry>(ref); thread.parked.lock != 0) {
      add_wait(draft, ref, thread.parked, thread.is_idle != 0, end_ns);
    }
  }
  draft.header().end_ns = end_ns;
  return draft.bytes();
}

}  // namespace

std::string record_window(pid_t pid, double seconds, uint64_t bytes) try {
  const dump::Process process(pid);
  const Descriptor runtime = dump::find_descriptor(process);
  Window window(process, runtime);
  const Interruptions interruptions;
  window.open(bytes);
  warn("recording process {} {}", process.pid(),
       seconds != 0 ? fmt::format("for {} s", seconds) : "until it ends or you press Ctrl-C");
  const Nanos length = seconds != 0 ? static_cast<Nanos>(seconds * 1e9) : UINT64_MAX;
  for (bool is_last = false; !is_last;) {
    constexpr Nanos kTick = std::chrono::nanoseconds(kWatchPeriod).count();
    const Nanos left = length - std::min(length, window.age());
    is_last = !interruptions.sleep(std::min(left, kTick)) || left <= kTick;
    if (!window.go_on(is_last)) {
      warn("the recording ends early: process {} {}", process.pid(),
           process.has_ended() ? "has exited, or started another program"
                               : "has closed the window, as this command was held up");
      break;
    }
  }
  return window.result();
} catch (const Refusal& refusal) {
  fail("the profile in process {} {}", pid, refusal.what());
}

}  // namespace mw::window
