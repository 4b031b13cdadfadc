// The report as JSON, and the timeline in the trace-event format.
#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "tools/markword/json_writer.hpp"
#include "tools/markword/profile/formats.hpp"

namespace mw::profile {
namespace {

constexpr int kJsonVersion = 1;

// Whole, the report would be many times the profile's size.
class ReportWriter : JsonWriter {
 public:
  ReportWriter(const Report& report, std::ostream& out) : JsonWriter(out), report_(report) {}

  void write() {
    document([&] { write_members(); });
  }

 private:
  void write_members() {
    const Profile& profile = report_.profile;
    const Dropped& dropped = profile.header.dropped;
    members({{"version", kJsonVersion},
             {"command", profile.command},
             {"duration_ns", profile.duration_ns()},
             {"finished", profile.is_finished()},
             {"truncated", profile.missing_bytes > 0}});
    nest("dropped", "{}", [&] {
      members({{"events", dropped.events},
               {"wait_ns", dropped.wait_ns},
               {"stacks", dropped.stacks},
               {"spans", dropped.spans}});
    });
    objects("processes", profile.processes, [&](const auto& row) {
      members({{"pid", row.second.pid}, {"program", row.second.program}});
    });
    objects("escaped", report_.escapes, [&](const Escape& escape) {
      members({{"pid", escape.pid != 0 ? Json(escape.pid) : Json()},
               {"program", escape.program},
               {"reason", escape.reason}});
    });
    objects("locks", report_.top(report_.summary.contended),
            [&](const LockSummary& lock) { write_lock(lock, Role::waiter); });
    objects("idle", report_.top(report_.summary.idle),
            [&](const LockSummary& lock) { write_lock(lock, Role::idle); });
    const Classes classes = report_.classes();
    objects("classes", report_.top(classes.locks),
            [&](const LockClass& locks) { write_class(locks); });
    write_balance();
    nest("unfinished_waits", "[]", [&] {
      for (const auto& row : profile.threads) {
        if (row.second.parked.lock != 0) {
          nest(nullptr, "{}", [&] { write_unfinished_wait(row.second); });
        }
      }
    });
  }

  void write_lock(const LockSummary& lock, Role role) {
    const Totals totals = lock.of(role);
    write_identity(lock.lock, role, report_.names.lock(lock));
    write_waits(totals);
    write_sites("waiters", totals);
    std::map<Ref, uint64_t> threads = totals.ns_by_thread();
    const auto others = threads.extract(0);
    objects("threads", threads, [&](const auto& row) {
      const Thread& thread = report_.profile.threads.at(row.first);
      members({{"tid", thread.tid}, {"name", thread.name}, {"wait_ns", row.second}});
    });
    members({{"other_threads_wait_ns", others ? others.mapped() : 0}});
    if (role == Role::waiter) {
      write_sites("holders", lock.of(Role::holder));
      members({{"revocations", lock.of(Role::revoker).count}});
      write_usage(lock.usage(), totals.count);
    } else {
      write_sites("wakers", lock.of(Role::holder));
    }
  }

  void write_class(const LockClass& locks) {
    const LockEntry& typical = locks.typical->lock;
    members({{"name", name_of(locks, Role::waiter, report_.names)},
             {"type", report_.kind_of(typical, Role::waiter)},
             {"size", locks.locks.size()}});
    write_waits(locks.of(Role::waiter));
    write_usage(locks.usage(), locks.of(Role::waiter).count);
    nest("origin", "{}", [&] {
      members({{"made", typical.origin_made != 0}});
      write_stack(origin_of(*locks.typical, report_.names));
    });
    objects("instances", report_.top(locks.locks, report_.options.sites, 0),
            [&](const LockSummary* lock) {
              write_identity(lock->lock, Role::waiter, report_.names.lock(*lock));
              write_waits(lock->of(Role::waiter));
              write_usage(lock->usage(), lock->of(Role::waiter).count);
            });
  }

  void write_waits(const Totals& totals) {
    members({{"count", totals.count},
             {"total_wait_ns", totals.total_ns},
             {"max_wait_ns", totals.max_ns},
             {"avg_wait_ns", totals.average_ns()}});
  }

  void write_usage(const Usage& usage, uint64_t contended) {
    const uint64_t taken = std::max(usage.acquisitions, contended);
    const bool known = usage.acquisitions != 0;
    members({{"acquisitions", known ? Json(taken) : Json()},
             {"contended_share",
              known ? Json(static_cast<double>(contended) / static_cast<double>(taken)) : Json()},
             {"avg_hold_ns", usage.has_holds() ? Json(usage.average_hold_ns()) : Json()},
             {"max_hold_ns", usage.has_holds() ? Json(usage.holds.max_ns) : Json()}});
  }

  void write_balance() {
    const Balance& balance = report_.balance;
    if (!balance.are_known()) {
      return members({{"blocking", Json()}});
    }
    const auto write_time = [&](const Balance::Account& account) {
      const Schedule& time = account.time;
      members({{"running_ns", time.running_ns},
               {"runnable_ns", time.runnable_ns},
               {"blocked_ns", time.blocked_ns},
               {"unexplained_ns", unexplained_ns(time)}});
      objects("unexplained_in", account.places, [&](const Balance::Place& place) {
        members({{"function", place.function}, {"blocked_ns", place.ns}});
      });
    };
    nest("blocking", "{}", [&] {
      write_time(balance.total);
      members({{"threads_without_figures", balance.threads_without_figures}});
      objects("threads", balance.threads, [&](const Balance::Account& account) {
        const Thread& thread = *account.thread;
        members(
            {{"pid", report_.pid_of(thread.process)}, {"tid", thread.tid}, {"name", thread.name}});
        write_time(account);
      });
    });
  }

  void write_unfinished_wait(const Thread& thread) {
    const LockEntry& lock = report_.profile.locks.at(thread.parked.lock);
    const Stack frames = report_.names.stack(thread.parked.stack);
    members({{"tid", thread.tid},
             {"name", thread.name},
             {"since_ns", report_.elapsed(thread.parked.start_ns)}});
    nest("lock", "{}",
         [&] { write_identity(lock, Role::waiter, report_.names.lock(lock, frames)); });
    write_stack(report_.top(frames, report_.options.depth, 0));
  }

  void write_identity(const LockEntry& lock, Role role, const std::string& name) {
    members({{"name", name},
             {"type", report_.kind_of(lock, role)},
             {"address", hex(lock.address)},
             {"pid", report_.pid_of(lock.process)}});
  }

  void write_sites(const char* key, const Totals& totals) {
    const std::vector<CallSite> sites = report_.call_sites(totals);
    objects(key, report_.top(sites), [&](const CallSite& site) {
      members({{"wait_ns", std::llround(site.ns)}});
      write_stack(site.frames);
    });
  }

  void write_stack(std::span<const Frame* const> frames) {
    objects("stack", frames, [&](const Frame* frame) { members(*frame); });
  }

  const Report& report_;
};

// Writes each event as it is made: a timeline can have millions.
class TraceWriter {
 public:
  TraceWriter(const Report& report, std::ostream& out) : report_(report), out_(out) {
    for (const auto* locks : {&report.summary.contended, &report.summary.idle}) {
      for (const LockSummary& lock : report.top(*locks)) {
        lock_names_[identity_of(lock.lock)] = report.names.lock(lock);
      }
    }
  }

  void write() {
    out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (const auto& [ref, process] : report_.profile.processes) {
      emit({{"ph", "M"},
            {"name", "process_name"},
            {"pid", process.pid},
            {"args", {{"name", process.program}}}});
    }
    for (const auto& [ref, thread] : report_.profile.threads) {
      write_thread(thread);
    }
    for (const SpanEntry& span : report_.profile.spans) {
      write_span(span, report_.profile.tallies.at(span.tally));
    }
    out_ << "\n]}\n";
  }

 private:
  static double microseconds(uint64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / 1e3;
  }

  void write_thread(const Thread& thread) {
    emit({{"ph", "M"},
          {"name", "thread_name"},
          {"pid", report_.pid_of(thread.process)},
          {"tid", thread.tid},
          {"args", {{"name", thread.name}}}});
    if (const Wait& wait = thread.parked; wait.lock != 0) {
      const std::string lock =
          report_.names.lock(report_.profile.locks.at(wait.lock), report_.names.stack(wait.stack));
      emit(event("B", "contention", "wait for " + lock, thread, wait.start_ns, wait.stack));
    }
  }

  void write_span(const SpanEntry& span, const TallyEntry& tally) {
    const LockEntry& lock = report_.profile.locks.at(tally.lock);
    const auto name = lock_names_.find(identity_of(lock));
    if (name == lock_names_.end()) {
      return;
    }
    const Thread& thread = report_.profile.threads.at(tally.thread);
    Json json;
    if (tally.role == Role::holder) {
      json = event("i", "holder", "release " + name->second, thread, span.start_ns, tally.stack);
      json["args"]["caused_wait_ns"] = span.duration_ns;
    } else {
      const bool idle = tally.role == Role::idle;
      json =
          event("X", idle ? "idle" : "contention", (idle ? "idle on " : "wait for ") + name->second,
                thread, span.start_ns, tally.stack);
      json["dur"] = microseconds(span.duration_ns);
    }
    emit(json);
  }

  Json event(const char* phase, const char* category, const std::string& name, const Thread& thread,
             uint64_t time_ns, Ref stack) {
    return {{"ph", phase},
            {"cat", category},
            {"name", name},
            {"pid", report_.pid_of(thread.process)},
            {"tid", thread.tid},
            {"ts", microseconds(report_.elapsed(time_ns))},
            {"args", {{"stack", described(stack)}}}};
  }

  const Json& described(Ref stack) {
    const auto [entry, is_new] = stacks_.try_emplace(stack, Json::array());
    if (is_new) {
      const Stack frames = report_.names.stack(stack);
      for (const Frame* frame : report_.top(frames, report_.options.depth, 0)) {
        entry->second.push_back(describe(*frame));
      }
    }
    return entry->second;
  }

  void emit(const Json& event) { out_ << std::exchange(separator_, ",\n") << event; }

  const Report& report_;
  std::ostream& out_;
  const char* separator_ = "\n";
  std::map<LockIdentity, std::string> lock_names_;
  std::map<Ref, Json> stacks_;
};

}  // namespace

void write_json(const Report& report, std::ostream& out) { ReportWriter(report, out).write(); }

void write_trace(const Report& report, std::ostream& out) { TraceWriter(report, out).write(); }

}  // namespace mw::profile
