// The report for a terminal, and folded stacks.
#include <fmt/format.h>
#include <fmt/ostream.h>

#include <algorithm>
#include <utility>

#include "tools/markword/profile/formats.hpp"
#include "tools/markword/profile/units.hpp"
#include "tools/markword/text.hpp"

namespace mw::profile {
namespace {

constexpr const char* kRow = "{:>10} {:>12} {:>12} {:>12} {:>8}  {:<12}  {}\n";
constexpr const char* kDetail = "{:>18} {:>5}  {}\n";
constexpr const char* kAccount = "{:>12} {:>12} {:>12} {:>12}  {:<22}  {}\n";

// A lock is busy if it is taken every millisecond, or held for a hundredth of the time.
bool is_busy(const Usage& usage, uint64_t duration_ns) {
  return usage.acquisitions > duration_ns / 1'000'000 || usage.holds.total_ns > duration_ns / 100;
}

class TextWriter {
 public:
  TextWriter(const Report& report, std::ostream& out)
      : report_(report), classes_(report.classes()), out_(out) {}

  void write() {
    const size_t processes = report_.profile.processes.size();
    const bool is_excerpt = report_.profile.is_excerpt;
    const char* extent = report_.profile.is_finished() ? "" : "at least ";
    fmt::print(out_, "{}\n{}{} recorded in {} process{}{}\n{}\n\n", report_.profile.command,
               is_excerpt ? "The last " : extent, duration(report_.profile.duration_ns()),
               processes, processes == 1 ? "" : "es",
               is_excerpt ? ", without the waits under 100 us" : "", report_.balance.verdict());
    write_escapes();
    write_busy(write_contended());
    write_parked();
    write_idle();
    write_balance();
  }

 private:
  void write_escapes() {
    if (!report_.escapes.empty()) {
      fmt::print(out_,
                 "These programs escaped the recording, so their waits are unknown:\n  {}\n\n",
                 fmt::join(describe(report_.escapes), "\n  "));
    }
  }

  // Returns how many classes it has shown.
  size_t write_contended() {
    const auto waited_for = static_cast<size_t>(std::ranges::count_if(
        classes_.locks, [](const LockClass& locks) { return locks.of(Role::waiter).count > 0; }));
    if (waited_for == 0) {
      const Profile& profile = report_.profile;
      const bool is_whole = report_.escapes.empty() && !profile.processes.empty() &&
                            profile.header.dropped.events == 0 && profile.missing_bytes == 0 &&
                            !profile.is_excerpt;
      out_ << (is_whole
                   ? "No thread was seen to get a lock after waiting for it.\n"
                   : "The profile has no wait for a lock, but it does not cover the whole run.\n");
      return 0;
    }
    fmt::print(out_, kRow, "contended", "total wait", "max wait", "avg wait", "revoked", "type",
               "lock");
    const size_t shown = std::min(waited_for, report_.top(classes_.locks).size());
    for (const LockClass& locks : std::span(classes_.locks).first(shown)) {
      const Totals waits = locks.of(Role::waiter);
      write_waits(locks, Role::waiter, std::to_string(locks.of(Role::revoker).count));
      write_usage(locks.usage(), waits.count);
      write_sites("waiters", waits);
      write_sites("holders", locks.of(Role::holder));
      write_threads(waits);
      write_instances(locks, Role::waiter);
    }
    write_rest(waited_for - shown);
    return shown;
  }

  void write_busy(size_t already_shown) {
    std::vector<const LockClass*> busy;
    for (const LockClass& locks : std::span(classes_.locks).subspan(already_shown)) {
      if (is_busy(locks.usage(), report_.profile.duration_ns()) ||
          (locks.of(Role::waiter).count == 0 && locks.of(Role::revoker).count > 0)) {
        busy.push_back(&locks);
      }
    }
    if (busy.empty()) {
      return;
    }
    std::ranges::stable_sort(busy, std::greater(),
                             [](const LockClass* locks) { return locks->usage().holds.total_ns; });
    out_ << "\nBusy or revoked locks, which were waited for less or not at all:\n\n";
    fmt::print(out_, kRow, "taken", "total hold", "max hold", "avg hold", "revoked", "type",
               "lock");
    const auto shown = report_.top(busy, report_.options.locks, kLocksInText);
    for (const LockClass* locks : shown) {
      const Usage usage = locks->usage();
      const auto if_known = [&](uint64_t ns) { return usage.has_holds() ? duration(ns) : "-"; };
      fmt::print(out_, kRow, usage.acquisitions != 0 ? std::to_string(usage.acquisitions) : "-",
                 if_known(usage.holds.total_ns), if_known(usage.holds.max_ns),
                 if_known(usage.average_hold_ns()), locks->of(Role::revoker).count,
                 report_.kind_of(locks->worst().lock, Role::waiter), label(*locks, Role::waiter));
    }
    write_rest(busy.size() - shown.size());
  }

  void write_idle() {
    if (classes_.idle.empty()) {
      return;
    }
    out_ << "\nIdle waits for a notification, which are not contention:\n\n";
    fmt::print(out_, kRow, "waits", "total wait", "max wait", "avg wait", "", "type", "object");
    for (const LockClass& objects : report_.top(classes_.idle)) {
      write_waits(objects, Role::idle, "");
      write_sites("waiters", objects.of(Role::idle));
      write_sites("wakers", objects.of(Role::holder));
      write_instances(objects, Role::idle);
    }
    write_rest(classes_.idle.size() - report_.top(classes_.idle).size());
  }

  void write_balance() {
    const Balance& balance = report_.balance;
    if (!balance.are_known()) {
      return;
    }
    const auto write_account = [&](const Balance::Account& account, const std::string& whose) {
      const Schedule& time = account.time;
      fmt::print(out_, kAccount, duration(unexplained_ns(time)), duration(time.explained_ns),
                 duration(time.running_ns), duration(time.runnable_ns),
                 account.places.empty() ? "-" : account.places.front().function, whose);
    };
    out_ << "\nUnexplained blocking is sleep, input and output, a join, or a lock that cannot be "
            "seen:\n\n";
    fmt::print(out_, kAccount, "unexplained", "explained", "running", "runnable", "mostly in",
               "thread");
    const auto shown = report_.top(balance.threads, report_.options.locks, kLocksInText);
    for (const Balance::Account& account : shown) {
      write_account(account, label(*account.thread) + process_of(account.thread->process));
    }
    if (balance.threads.size() > 1) {
      write_account(balance.total, fmt::format("all {} threads", balance.threads.size()));
    }
    const char* heading =
        "\nThe kernel had them wait in these functions; a futex is a join or a lock:\n\n";
    for (const auto& [function, ns] :
         report_.top(balance.total.places, report_.options.locks, kLocksInText)) {
      fmt::print(out_, "{}{:>12}  {}\n", std::exchange(heading, ""), duration(ns), function);
    }
  }

  // A window ends in the middle of ordinary waits too.
  void write_parked() {
    constexpr uint64_t kLongNs = 1'000'000'000;
    const uint64_t duration_ns = report_.profile.duration_ns();
    const bool is_window = report_.profile.header.source == Source::window;
    const uint64_t latest_ns =
        is_window ? duration_ns - std::min(duration_ns / 2, kLongNs) : UINT64_MAX;
    const char* heading = is_window
                              ? "\nLong waits for a lock that outlasted the window:\n"
                              : "\nWaits for a lock that never ended, and are not in the totals:\n";
    for (const auto& [ref, thread] : report_.profile.threads) {
      if (thread.parked.lock == 0 || report_.elapsed(thread.parked.start_ns) > latest_ns) {
        continue;
      }
      const LockEntry& lock = report_.profile.locks.at(thread.parked.lock);
      const Stack frames = report_.names.stack(thread.parked.stack);
      fmt::print(out_, "{}\n  {} since {}, for {} {}{}\n", std::exchange(heading, ""),
                 label(thread), duration(report_.elapsed(thread.parked.start_ns)),
                 report_.kind_of(lock, Role::waiter), report_.names.lock(lock, frames),
                 process_of(lock.process));
      for (const Frame* frame : report_.top(frames, report_.options.depth, kDepthInText)) {
        fmt::print(out_, "      {}\n", describe(*frame));
      }
    }
  }

  void write_waits(const LockClass& locks, Role role, const std::string& revoked) {
    const Totals totals = locks.of(role);
    out_ << '\n';
    fmt::print(out_, kRow, totals.count, duration(totals.total_ns), duration(totals.max_ns),
               duration(totals.average_ns()), revoked, report_.kind_of(locks.worst().lock, role),
               label(locks, role));
  }

  void write_usage(const Usage& usage, uint64_t contended) {
    if (usage.acquisitions == 0) {
      return;
    }
    const uint64_t taken = std::max(usage.acquisitions, contended);
    std::string text = fmt::format("of about {}", counted(taken, "acquisition"));
    if (usage.has_holds()) {
      text += fmt::format(", held for {} on average and up to {}",
                          duration(usage.average_hold_ns()), duration(usage.holds.max_ns));
    }
    fmt::print(out_, kDetail, "contended", percent(static_cast<double>(contended), taken), text);
  }

  void write_instances(const LockClass& locks, Role role) {
    if (locks.locks.size() == 1) {
      return;
    }
    std::string_view title = "worst";
    const uint64_t whole_ns = locks.of(role).total_ns;
    for (const LockSummary* lock : report_.top(locks.locks, report_.options.sites, kSitesInText)) {
      if (const Totals own = lock->of(role); own.count > 0) {
        fmt::print(out_, kDetail, std::exchange(title, ""),
                   percent(static_cast<double>(own.total_ns), whole_ns),
                   fmt::format("{}{}: {}, {}", report_.names.lock(lock->lock, {}),
                               process_of(lock->lock.process), counted(own.count, "wait"),
                               duration(own.total_ns)));
      }
    }
  }

  void write_sites(std::string_view title, const Totals& totals) {
    const std::vector<CallSite> sites = report_.call_sites(totals);
    for (const CallSite& site : report_.top(sites)) {
      fmt::print(out_, kDetail, std::exchange(title, ""), percent(site.ns, totals.total_ns),
                 site.frames.empty() ? "[no stack was sampled]" : describe(*site.frames.front()));
      for (size_t i = 1; i < site.frames.size(); ++i) {
        fmt::print(out_, kDetail, "", "", "  " + describe(*site.frames[i]));
      }
    }
  }

  void write_threads(const Totals& totals) {
    using Entry = std::pair<Ref, uint64_t>;
    const std::map<Ref, uint64_t> sums = totals.ns_by_thread();
    std::vector<Entry> threads(sums.begin(), sums.end());
    std::ranges::stable_sort(threads, std::greater(), &Entry::second);
    std::string_view title = "threads";
    for (const auto& [thread, ns] : report_.top(threads, report_.options.sites, kSitesInText)) {
      fmt::print(out_, kDetail, std::exchange(title, ""),
                 percent(static_cast<double>(ns), totals.total_ns),
                 thread != 0 ? label(report_.profile.threads.at(thread))
                             : "[threads that the profile had no room for]");
    }
  }

  void write_rest(size_t rest) {
    if (rest > 0) {
      fmt::print(out_, "\n... and {} more; --locks=0 shows all.\n", rest);
    }
  }

  static std::string label(const Thread& thread) {
    return fmt::format("\"{}\" (tid {})", inert(thread.name, "\""), thread.tid);
  }

  [[nodiscard]] std::string label(const LockClass& locks, Role role) const {
    const Ref process = locks.worst().lock.process;
    const bool has_one_process = std::ranges::all_of(
        locks.locks, [=](const LockSummary* lock) { return lock->lock.process == process; });
    return name_of(locks, role, report_.names) + (has_one_process ? process_of(process) : "");
  }

  [[nodiscard]] std::string process_of(Ref ref) const {
    const Process& process = report_.profile.processes.at(ref);
    return report_.profile.processes.size() == 1
               ? ""
               : fmt::format(" [{}, pid {}]",
                             process.program.substr(process.program.rfind('/') + 1), process.pid);
  }

  const Report& report_;
  const Classes classes_;
  std::ostream& out_;
};

}  // namespace

void write_text(const Report& report, std::ostream& out) { TextWriter(report, out).write(); }

void write_folded(const Report& report, std::ostream& out) {
  const Role role = report.options.stacks;
  std::map<std::string, double> ns_by_line;
  for (const LockSummary& lock :
       report.top(role == Role::idle ? report.summary.idle : report.summary.contended)) {
    const std::string leaf = fmt::format("[{} {}]", report.kind_of(lock.lock, role),
                                         inert(report.names.lock(lock), ";"));
    const std::vector<CallSite> sites = report.call_sites(lock.of(role));
    for (const CallSite& site : report.top(sites)) {
      std::string line;
      for (const Frame* frame : site.frames) {
        line.insert(0, inert(name_of(*frame), ";") + ';');
      }
      ns_by_line[line + leaf] += site.ns;
    }
  }
  for (const auto& [line, ns] : ns_by_line) {
    fmt::print(out, "{} {:.0f}\n", line, ns);
  }
}

}  // namespace mw::profile
