// The report for a terminal, and folded stacks.
#include <fmt/format.h>
#include <fmt/ostream.h>

#include <algorithm>
#include <utility>

#include "tools/markword/profile/formats.hpp"
#include "tools/markword/text.hpp"

namespace mw::profile {
namespace {

constexpr const char* kRow = "{:>10} {:>12} {:>12} {:>12} {:>8}  {:<9}  {}\n";
constexpr const char* kDetail = "{:>18} {:>5}  {}\n";

std::string duration(uint64_t nanoseconds) {
  for (const auto& [size, unit] : {std::pair(1e9, "s"), {1e6, "ms"}, {1e3, "us"}}) {
    if (const double amount = static_cast<double>(nanoseconds) / size; amount >= 1) {
      return fmt::format("{:.2f} {}", amount, unit);
    }
  }
  return fmt::format("{} ns", nanoseconds);
}

std::string percent(double part, uint64_t whole) {
  return fmt::format("{:.0f}%", 100 * part / std::max(1.0, static_cast<double>(whole)));
}

class TextWriter {
 public:
  TextWriter(const Report& report, std::ostream& out) : report_(report), out_(out) {}

  void write() {
    const size_t processes = report_.profile.processes.size();
    fmt::print(out_, "{}\n{}{} recorded in {} process{}\n\n", report_.profile.command,
               report_.profile.is_finished() ? "" : "at least ",
               duration(report_.profile.duration_ns()), processes, processes == 1 ? "" : "es");
    write_escapes();
    write_contended();
    write_parked();
    write_idle();
  }

 private:
  void write_escapes() {
    if (!report_.escapes.empty()) {
      fmt::print(out_,
                 "These programs escaped the recording, so their waits are unknown:\n  {}\n\n",
                 fmt::join(describe(report_.escapes), "\n  "));
    }
  }

  void write_contended() {
    if (report_.summary.contended.empty()) {
      const Profile& profile = report_.profile;
      const bool is_whole = report_.escapes.empty() && !profile.processes.empty() &&
                            profile.header.dropped.events == 0 && profile.missing_bytes == 0;
      out_ << (is_whole
                   ? "No thread got a lock after waiting for it.\n"
                   : "The profile has no wait for a lock, but it does not cover the whole run.\n");
      return;
    }
    fmt::print(out_, kRow, "contended", "total wait", "max wait", "avg wait", "revoked", "type",
               "lock");
    for (const LockSummary& lock : report_.top(report_.summary.contended)) {
      write_row(lock, Role::waiter, std::to_string(lock.of(Role::revoker).count));
      write_sites("waiters", lock.of(Role::waiter));
      write_sites("holders", lock.of(Role::holder));
      write_threads(lock.of(Role::waiter));
    }
    write_rest(report_.summary.contended);
  }

  void write_idle() {
    if (report_.summary.idle.empty()) {
      return;
    }
    out_ << "\nIdle waits for a notification, which are not contention:\n\n";
    fmt::print(out_, kRow, "waits", "total wait", "max wait", "avg wait", "", "type", "object");
    for (const LockSummary& lock : report_.top(report_.summary.idle)) {
      write_row(lock, Role::idle, "");
      write_sites("waiters", lock.of(Role::idle));
    }
    write_rest(report_.summary.idle);
  }

  void write_parked() {
    const char* heading = "\nWaits for a lock that never ended, and are not in the totals:\n";
    for (const auto& [ref, thread] : report_.profile.threads) {
      if (thread.parked.lock == 0) {
        continue;
      }
      const LockEntry& lock = report_.profile.locks.at(thread.parked.lock);
      const Stack frames = report_.names.stack(thread.parked.stack);
      fmt::print(out_, "{}\n  {} since {}, for {} {}{}\n", std::exchange(heading, ""),
                 label(thread), duration(report_.elapsed(thread.parked.start_ns)),
                 name_of(lock.type), report_.names.lock(lock, frames), process_of(lock));
      for (const Frame* frame : report_.top(frames, report_.options.depth, kDepthInText)) {
        fmt::print(out_, "      {}\n", describe(*frame));
      }
    }
  }

  void write_row(const LockSummary& lock, Role role, const std::string& revoked) {
    const Totals totals = lock.of(role);
    out_ << '\n';
    fmt::print(out_, kRow, totals.count, duration(totals.total_ns), duration(totals.max_ns),
               duration(totals.average_ns()), revoked, name_of(lock.lock.type),
               report_.names.lock(lock) + process_of(lock.lock));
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

  void write_rest(const std::vector<LockSummary>& locks) {
    if (const size_t rest = locks.size() - report_.top(locks).size(); rest > 0) {
      fmt::print(out_, "\n... and {} more; --locks=0 shows all.\n", rest);
    }
  }

  static std::string label(const Thread& thread) {
    return fmt::format("\"{}\" (tid {})", inert(thread.name, "\""), thread.tid);
  }

  [[nodiscard]] std::string process_of(const LockEntry& lock) const {
    const Process& process = report_.profile.processes.at(lock.process);
    return report_.profile.processes.size() == 1
               ? ""
               : fmt::format(" [{}, pid {}]",
                             process.program.substr(process.program.rfind('/') + 1), process.pid);
  }

  const Report& report_;
  std::ostream& out_;
};

}  // namespace

void write_text(const Report& report, std::ostream& out) { TextWriter(report, out).write(); }

void write_folded(const Report& report, std::ostream& out) {
  const Role role = report.options.stacks;
  std::map<std::string, double> ns_by_line;
  for (const LockSummary& lock :
       report.top(role == Role::idle ? report.summary.idle : report.summary.contended)) {
    const std::string leaf =
        fmt::format("[{} {}]", name_of(lock.lock.type), inert(report.names.lock(lock), ";"));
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
