// The report as JSON, and the timeline in the trace-event format.
#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "tools/markword/profile/formats.hpp"

namespace mw::profile {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

// As text: many readers of JSON round numbers above 2^53.
std::string hex(uint64_t address) { return fmt::format("{:#x}", address); }

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json stack_json(std::span<const Frame> frames) {
  Json stack = Json::array();
  for (const Frame& frame : frames) {
    stack.push_back({{"function", or_null(frame.function)},
                     {"module", or_null(frame.module)},
                     {"offset", hex(frame.offset)},
                     {"file", or_null(frame.file)},
                     {"line", frame.file.empty() ? Json() : Json(frame.line)}});
  }
  return stack;
}

Json sites_json(const Report& report, const Totals& totals) {
  Json list = Json::array();
  const std::vector<CallSite> sites = report.call_sites(totals);
  for (const CallSite& site : report.top(sites)) {
    list.push_back({{"wait_ns", std::llround(site.ns)}, {"stack", stack_json(site.frames)}});
  }
  return list;
}

Json identity_json(const Report& report, const LockEntry& lock, const std::string& name) {
  return {{"name", name},
          {"type", name_of(lock.type)},
          {"address", hex(lock.address)},
          {"pid", report.pid_of(lock.process)}};
}

Json lock_json(const Report& report, const LockSummary& lock, Role role) {
  const Totals& totals = lock.of(role);
  Json json = identity_json(report, lock.lock, report.names.lock(lock));
  json.update({{"count", totals.count},
               {"total_wait_ns", totals.total_ns},
               {"max_wait_ns", totals.max_ns},
               {"avg_wait_ns", totals.average_ns()},
               {"waiters", sites_json(report, totals)},
               {"threads", Json::array()}});
  for (const auto& [ref, ns] : totals.ns_by_thread) {
    const Thread& thread = report.profile.threads.at(ref);
    json["threads"].push_back({{"tid", thread.tid}, {"name", thread.name}, {"wait_ns", ns}});
  }
  if (role == Role::waiter) {
    json["holders"] = sites_json(report, lock.of(Role::holder));
    json["revocations"] = lock.of(Role::revoker).count;
  }
  return json;
}

Json locks_json(const Report& report, const std::vector<LockSummary>& locks, Role role) {
  Json list = Json::array();
  for (const LockSummary& lock : report.top(locks)) {
    list.push_back(lock_json(report, lock, role));
  }
  return list;
}

Json unfinished_waits_json(const Report& report) {
  Json list = Json::array();
  for (const auto& [ref, thread] : report.profile.threads) {
    if (thread.parked.lock != 0) {
      const LockEntry& lock = report.profile.locks.at(thread.parked.lock);
      const std::vector<Frame> frames = report.names.stack(thread.parked.stack);
      list.push_back({{"tid", thread.tid},
                      {"name", thread.name},
                      {"since_ns", report.elapsed(thread.parked.start_ns)},
                      {"lock", identity_json(report, lock, report.names.lock(lock, frames))},
                      {"stack", stack_json(report.top(frames, report.options.depth, 0))}});
    }
  }
  return list;
}

// Writes each event as it is made: a timeline can have millions.
class TraceWriter {
 public:
  TraceWriter(const Report& report, std::ostream& out) : report_(report), out_(out) {
    for (const auto* locks : {&report.summary.contended, &report.summary.idle}) {
      for (const LockSummary& lock : report.top(*locks)) {
        lock_names_[{lock.lock.process, lock.lock.address}] = report.names.lock(lock);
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
    const auto name = lock_names_.find({lock.process, lock.address});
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
      const std::vector<Frame> frames = report_.names.stack(stack);
      for (const Frame& frame : report_.top(frames, report_.options.depth, 0)) {
        entry->second.push_back(describe(frame));
      }
    }
    return entry->second;
  }

  void emit(const Json& event) { out_ << std::exchange(separator_, ",\n") << event; }

  const Report& report_;
  std::ostream& out_;
  const char* separator_ = "\n";
  std::map<std::pair<Ref, uint64_t>, std::string> lock_names_;
  std::map<Ref, Json> stacks_;
};

}  // namespace

void write_json(const Report& report, std::ostream& out) {
  const Profile& profile = report.profile;
  Json processes = Json::array();
  for (const auto& [ref, process] : profile.processes) {
    processes.push_back({{"pid", process.pid}, {"program", process.program}});
  }
  const Dropped& dropped = profile.header.dropped;
  const Json json{{"version", kJsonVersion},
                  {"command", profile.command},
                  {"duration_ns", profile.duration_ns()},
                  {"finished", profile.is_finished()},
                  {"truncated", profile.missing_bytes > 0},
                  {"dropped",
                   {{"events", dropped.events},
                    {"wait_ns", dropped.wait_ns},
                    {"stacks", dropped.stacks},
                    {"spans", dropped.spans}}},
                  {"processes", processes},
                  {"locks", locks_json(report, report.summary.contended, Role::waiter)},
                  {"idle", locks_json(report, report.summary.idle, Role::idle)},
                  {"unfinished_waits", unfinished_waits_json(report)}};
  out << json.dump(2) << '\n';
}

void write_trace(const Report& report, std::ostream& out) { TraceWriter(report, out).write(); }

}  // namespace mw::profile
