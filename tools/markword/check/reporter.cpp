#include "tools/markword/check/reporter.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include "tools/markword/failure.hpp"

namespace mw::checker {
namespace {

OwnedDescriptor open_output(const Options& options) {
  const std::string& path = options.output;
  if (path.empty() || path == "-" || path == "/dev/stdout" || path == "/dev/stderr") {
    const bool is_stdout = path == "-" || path == "/dev/stdout";
    return OwnedDescriptor(fcntl(is_stdout ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  }
  Words inputs = options.suppressions;
  inputs.push_back(find_program(options.launch.command.front()).value_or(""));
  for (const std::string& input : inputs) {
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored) &&
                                 std::filesystem::equivalent(path, input, ignored)) {
      fail("the report would overwrite '{}'", inert(input));
    }
  }
  OwnedDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) {
    fail("cannot write '{}': {}", inert(path), error_text());
  }
  return file;
}

// Whether none was there.
bool add_all(std::set<std::string>& known, const std::vector<std::string>& signatures) {
  const size_t expected = known.size() + signatures.size();
  known.insert(signatures.begin(), signatures.end());
  return known.size() == expected;
}

}  // namespace

Reporter::Reporter(const Options& options)
    : options_(options), suppressions_(options.suppressions), output_(open_output(options)) {
  outcome_.command = inert(fmt::format("{}", fmt::join(options.launch.command, " ")));
}

bool Reporter::report(Description finding) {
  if (options_.ignored.contains(finding.kind)) {
    return false;
  }
  if (suppressions_.match(finding)) {
    outcome_.suppressed += add_all(suppressed_, finding.signatures());
    return false;
  }
  if (finding.kind == Kind::deadlock) {  // That it can happen is no longer news.
    add_all(reported_, Description{Kind::lock_order, finding.parts}.signatures());
    for (NamedPart part : finding.parts) {
      part.call.lock.reset();
      add_all(reported_, Description{Kind::wait_holding, {part}}.signatures());
    }
  }
  if (add_all(reported_, finding.signatures())) {
    if (options_.format == Format::text) {
      write(as_text(finding));
    }
    outcome_.findings.push_back(std::move(finding));
  }
  return true;
}

bool Reporter::would_be_news(const Description& finding) const {
  return !suppressions_.match(finding) &&
         std::ranges::none_of(finding.signatures(), [&](const std::string& signature) {
           return reported_.contains(signature);
         });
}

bool Reporter::finish(std::optional<int> wait_status, const Coverage& coverage,
                      std::vector<std::string> unchecked) {
  const size_t count = outcome_.findings.size();
  std::string closing;
  for (const std::string& sentence : unchecked) {
    closing += fmt::format("markword: not checked: {}\n", sentence);
  }
  if (count > 0) {
    closing += fmt::format("markword: {} {}", count, count == 1 ? "finding" : "findings");
    closing +=
        outcome_.suppressed > 0 ? fmt::format(", and {} suppressed", outcome_.suppressed) : "";
    closing += wait_status ? "\n" : "; the program was killed, as it had deadlocked\n";
  }
  outcome_.wait_status = wait_status;
  outcome_.coverage = coverage;
  outcome_.unchecked = std::move(unchecked);
  write(options_.format == Format::json ? as_json(outcome_) : closing);
  if (!options_.output.empty() && options_.output != "/dev/stderr") {
    (void)std::fputs(closing.c_str(), stderr);
  }
  if (write_error_ != 0) {
    throw Failure(count > 0 ? kFoundSomething : kOwnFailure,
                  "cannot write the report: " + error_text(write_error_));
  }
  return count > 0;
}

// A failure waits for the end, so that the program is not cut short. The program may have made a
// stream that it shares with us non-blocking.
void Reporter::write(std::string_view text) {
  while (!text.empty() && write_error_ == 0) {
    if (const ssize_t written = ::write(output_.get(), text.data(), text.size()); written >= 0) {
      text.remove_prefix(written);
    } else if (pollfd room{output_.get(), POLLOUT, 0}; errno != EAGAIN || poll(&room, 1, -1) < 0) {
      write_error_ = errno;
    }
  }
}

}  // namespace mw::checker
