#include "tools/markword/check/formats.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <sstream>

#include "tools/markword/json_writer.hpp"

namespace mw::checker {
namespace {

constexpr int kReportVersion = 1;

// In the order of enum Action.
constexpr std::array kActionNames{"",      "locks",   "retakes",  "waits", "signals",
                                  "joins", "unlocks", "destroys", "exits"};

std::string summary_of(const Description& finding) {
  constexpr size_t kMostNames = 6;
  std::vector<std::string> names;
  const std::vector<const NamedLock*> locks = finding.locks();
  for (const NamedLock* lock : std::span(locks).first(std::min(locks.size(), kMostNames))) {
    names.push_back(lock->name);
  }
  std::string list = fmt::format("{}", fmt::join(names, ", "));
  if (locks.size() > kMostNames) {
    list += fmt::format(" and {} more", locks.size() - kMostNames);
  }
  switch (finding.kind) {
    case Kind::deadlock:
      return locks.empty() ? "deadlock among threads that join one another" : "deadlock on " + list;
    case Kind::lock_order:
      return "potential deadlock on " + list;
    case Kind::exit_holding:
      return "a thread exits holding " + list;
    case Kind::foreign_unlock:
      return list + " is unlocked by a thread that does not hold it";
    case Kind::destroy_held:
      return list + " is destroyed while it is held";
    case Kind::wait_holding:
      return "a thread waits on a condition while holding " + list + ", which its signaller needs";
  }
  return list;
}

std::string text_of(const NamedUse& use, bool with_mode = true) {
  const bool has_modes = with_mode && use.lock->type == "rwlock";
  return use.lock->name + (!has_modes ? "" : use.shared ? " for reading" : " for writing");
}

std::string action_of(const NamedPart& part, Kind kind) {
  switch (part.action) {
    case Action::locks:
      return (kind == Kind::deadlock ? "waits to lock " : "locks ") + text_of(part.call);
    case Action::retakes:
      return "needs " + text_of(part.call) + " back to end a wait";
    case Action::waits:
      return "waits on a condition";
    case Action::signals:
      return "signals the condition";
    case Action::joins:
      return fmt::format("joins thread {}", part.joined);
    case Action::unlocks:
    case Action::destroys:
      return fmt::format("{} {}", kActionNames[static_cast<size_t>(part.action)],
                         text_of(part.call, /*with_mode=*/false));
    case Action::exits:
    case Action::none:
      break;
  }
  return "exits";
}

// Every stack ends in the same few frames of libc, which say nothing.
std::string lines_of(Stack stack) {
  while (stack.size() > 1 &&
         (stack.back()->function == "_start" || stack.back()->module.starts_with("libc.so") ||
          stack.back()->module.starts_with("libpthread"))) {
    stack.pop_back();
  }
  std::string lines = stack.empty() ? "      [no stack]\n" : "";
  for (const Frame* frame : stack) {
    lines += fmt::format("      {}\n", describe(*frame));
  }
  return lines;
}

void write_stack(JsonWriter& json, const char* key, const Stack& stack) {
  json.objects(key, stack, [&](const Frame* frame) { json.members(*frame); });
}

void write_use(JsonWriter& json, const char* key, const NamedUse& use, bool is_there) {
  if (!is_there) {
    return json.members({{key, Json()}});
  }
  json.nest(key, "{}", [&] {
    json.members({{"lock", or_null(use.lock ? use.lock->name : "")}, {"shared", use.shared}});
    write_stack(json, "stack", use.stack);
  });
}

void write_finding(JsonWriter& json, const Description& finding) {
  json.members({{"kind", name_of(finding.kind)}, {"summary", summary_of(finding)}});
  json.objects("locks", finding.locks(), [&](const NamedLock* lock) {
    json.members({{"name", lock->name}, {"type", lock->type}, {"address", hex(lock->address)}});
    write_stack(json, "first_use", lock->first_use);
  });
  json.objects("threads", finding.parts, [&](const NamedPart& part) {
    json.members({{"tid", part.thread.tid},
                  {"name", part.thread.name},
                  {"pid", part.thread.pid},
                  {"program", part.thread.program}});
    write_use(json, "holds", part.held, part.held.lock.has_value());
    json.members({{"action", or_null(kActionNames[static_cast<size_t>(part.action)])}});
    write_use(json, "call", part.call, part.action != Action::none && part.action != Action::exits);
  });
}

}  // namespace

std::string as_text(const Description& finding) {
  std::string text = fmt::format("markword: {} [{}]\n", summary_of(finding), name_of(finding.kind));
  for (const NamedPart& part : finding.parts) {
    const NamedThread& thread = part.thread;
    text += fmt::format("  thread {} \"{}\" of {} (pid {})\n", thread.tid, thread.name,
                        thread.program.substr(thread.program.rfind('/') + 1), thread.pid);
    if (part.held.lock) {
      text += fmt::format("    {} {}\n{}", part.action == Action::signals ? "takes" : "holds",
                          text_of(part.held), lines_of(part.held.stack));
    }
    if (part.action != Action::none) {
      text +=
          fmt::format("    {}{}\n{}", part.held.lock ? "and " : "", action_of(part, finding.kind),
                      part.action == Action::exits ? "" : lines_of(part.call.stack));
    }
  }
  return text + '\n';
}

std::string as_json(const Outcome& outcome) {
  const std::optional<int> status = outcome.wait_status;
  std::ostringstream text;
  JsonWriter json(text);
  json.document([&] {
    json.members(
        {{"version", kReportVersion},
         {"command", outcome.command},
         {"exit_status", status && WIFEXITED(*status) ? Json(WEXITSTATUS(*status)) : Json()},
         {"signal", status && WIFSIGNALED(*status) ? Json(WTERMSIG(*status)) : Json()}});
    json.objects("findings", outcome.findings,
                 [&](const Description& finding) { write_finding(json, finding); });
    json.nest("checked", "{}", [&] {
      const auto [processes, threads, locks, orders] = outcome.coverage;
      json.members(
          {{"processes", processes}, {"threads", threads}, {"locks", locks}, {"orders", orders}});
    });
    json.members({{"suppressed", outcome.suppressed}, {"unchecked", outcome.unchecked}});
  });
  return text.str();
}

}  // namespace mw::checker
