#include "tools/markword/report.hpp"

#include <fcntl.h>

#include <csignal>
#include <ext/stdio_filebuf.h>
#include <filesystem>

#include "tools/markword/failure.hpp"
#include "tools/markword/new_file.hpp"
#include "tools/markword/profile/excerpt.hpp"
#include "tools/markword/profile/formats.hpp"
#include "tools/markword/profile/recording.hpp"
#include "tools/markword/profile/shared_locks.hpp"
#include "tools/markword/profile/watch.hpp"
#include "tools/markword/text.hpp"

namespace mw {
namespace {

void warn_of_gaps(const profile::Profile& profile, const std::string& name) {
  if (profile.missing_bytes > 0) {
    warn("'{}' is truncated: its last {} of {} bytes are missing, so the totals may be too low",
         name, profile.missing_bytes, profile.header.used);
  } else if (profile.processes.empty()) {
    warn("'{}' has no process in it: the program did not run on markword", name);
  }
  if (!profile.is_finished() && profile.header.source != profile::Source::environment) {
    warn(
        "'{}' is unfinished: its processes may still be running, or were killed with their "
        "container or service",
        name);
  }
  warn_of(profile.header.dropped);
}

void write(const profile::Report& report, std::ostream& out) {
  switch (report.options.format) {
    case ReportFormat::text:
      return write_text(report, out);
    case ReportFormat::json:
      return write_json(report, out);
    case ReportFormat::folded:
      return write_folded(report, out);
    case ReportFormat::trace:
      return write_trace(report, out);
    case ReportFormat::pprof:
      return write_pprof(report, out);
  }
}

// Buffered: cout passes each piece to stdio by itself. Closes the descriptor.
void write_to(int descriptor, const profile::Report& report, const std::string& name) {
  __gnu_cxx::stdio_filebuf<char> buffer(descriptor, std::ios::out, 1 << 16);
  std::ostream out(&buffer);
  if (buffer.is_open()) {
    write(report, out);
  }
  if (!buffer.is_open() || !out.flush() || buffer.close() == nullptr) {
    fail("cannot write {}: {}", name, error_text());
  }
}

void refuse_if_profile(const std::string& path) {
  if (profile::is_profile(path)) {
    fail("the report would overwrite the profile '{}'", inert(path));
  }
}

// Something that is written to and not replaced: a device, a pipe, or a descriptor of ours.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/") ||
         (std::filesystem::exists(path, ignored) &&
          !std::filesystem::is_regular_file(path, ignored));
}

void write_to(const std::string& path, const profile::Report& report) {
  const std::string name = '\'' + inert(path) + '\'';
  if (is_stream(path)) {
    return write_to(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), report, name);
  }
  if (access(path.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) {
    fail("cannot write {}: {}", name, error_text());
  }
  NewFile file(path);
  write_to(dup(file.descriptor()), report, name);
  refuse_if_profile(path);  // A recording may have started meanwhile.
  file.replace();
}

}  // namespace

void warn_of(const profile::Dropped& dropped) {
  if (dropped.events == 0 && dropped.stacks > 0) {
    warn("the totals are exact, but {} stacks were dropped; a larger --max-size keeps more",
         dropped.stacks);
  } else if (dropped.events > 0) {
    warn(
        "the profile is incomplete: {} events ({:.3f} s of contended waiting) and {} stacks were "
        "dropped; a larger --max-size keeps more",
        dropped.events, static_cast<double>(dropped.wait_ns) / 1e9, dropped.stacks);
  }
  if (dropped.spans > 0) {
    warn("the timeline keeps the newest events: {} others are counted only in the totals",
         dropped.spans);
  }
}

void warn_of(const std::vector<profile::Escape>& escapes) {
  for (const std::string& escape : describe(escapes)) {
    warn("not recorded: {}", escape);
  }
}

int report(const ReportOptions& options) {
  const bool is_pprof = options.format == ReportFormat::pprof;
  if (options.stacks != profile::Role::waiter && options.format != ReportFormat::folded &&
      !is_pprof) {
    throw Failure(kOwnFailure, "--stacks needs --format folded or pprof; the others show them all");
  }
  const bool to_stdout = options.output.empty() || options.output == "-";
  if (is_pprof && to_stdout && isatty(STDOUT_FILENO) != 0) {
    throw Failure(kOwnFailure, "--format pprof is not for a terminal; name a file with --output");
  }
  refuse_if_profile(to_stdout ? "/dev/stdout" : options.output);
  const std::string input = options.input == "-" ? "/dev/stdin" : options.input;
  profile::await_finish(input);
  profile::Profile profile = profile::read_current_profile(input);
  // In a truncated profile, a program's start may be left and its arrival lost.
  const auto escapes =
      profile.missing_bytes == 0 ? find_escapes(profile) : std::vector<profile::Escape>();
  warn_of_gaps(profile, inert(options.input));
  if (options.format != ReportFormat::text || !to_stdout) {
    warn_of(escapes);
  }
  join_shared_locks(profile);
  profile::Names names(profile, options.debug_dirs);
  const profile::Purposes purposes(profile, names);
  if (options.last != 0) {
    keep_last(profile, static_cast<uint64_t>(options.last * 1e9));
  }
  const profile::Summary summary = summarize(profile);
  const profile::Balance balance(profile);
  if (options.format != ReportFormat::text && options.format != ReportFormat::json) {
    warn("{}", balance.verdict());
  }
  const profile::Report report{profile, summary, purposes, balance, escapes, names, options};
  (void)std::signal(SIGXFSZ, SIG_IGN);
  if (to_stdout) {
    write_to(dup(STDOUT_FILENO), report, "the output");
  } else {
    write_to(options.output, report);
  }
  return 0;
}

}  // namespace mw
