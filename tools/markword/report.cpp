#include "tools/markword/report.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>

#include "tools/markword/failure.hpp"
#include "tools/markword/profile/formats.hpp"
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
  if (!profile.is_finished()) {
    warn("'{}' is unfinished: the program may still be running, or 'markword record' was killed",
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
  }
}

void write_to_file(const profile::Report& report, const std::string& path) {
  if (std::error_code ignored; std::filesystem::equivalent(path, report.options.input, ignored)) {
    fail("the report would overwrite the profile '{}'", inert(path));
  }
  std::ofstream file(path);
  if (file) {
    write(report, file);
    file.close();
  }
  if (!file) {
    fail("cannot write '{}': {}", inert(path), error_text());
  }
}

}  // namespace

void warn_of(const profile::Dropped& dropped) {
  if (dropped.events > 0 || dropped.stacks > 0) {
    warn(
        "the profile is incomplete: {} events ({:.3f} s of contended waiting) and {} stacks were "
        "dropped; a larger --max-size keeps more",
        dropped.events, static_cast<double>(dropped.wait_ns) / 1e9, dropped.stacks);
  }
  if (dropped.spans > 0) {
    warn("the timeline filled up: its last {} events are counted only in the totals",
         dropped.spans);
  }
}

int report(const ReportOptions& options) {
  if (options.stacks != profile::Role::waiter && options.format != ReportFormat::folded) {
    throw Failure(kOwnFailure, "--stacks needs --format folded; the other formats show them all");
  }
  const profile::Profile profile =
      profile::read_profile(options.input == "-" ? "/dev/stdin" : options.input);
  warn_of_gaps(profile, inert(options.input));
  const profile::Summary summary = summarize(profile);
  profile::Names names(profile, options.debug_dirs);
  const profile::Report report{profile, summary, names, options};
  if (options.output.empty() || options.output == "-") {
    write(report, std::cout);
  } else {
    write_to_file(report, options.output);
  }
  return 0;
}

}  // namespace mw
