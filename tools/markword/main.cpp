// The subcommands and their flags.
#include <fcntl.h>
#include <unistd.h>

#include "tools/markword/check.hpp"
#include "tools/markword/command_line.hpp"
#include "tools/markword/compare.hpp"
#include "tools/markword/dump.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/info.hpp"
#include "tools/markword/record.hpp"
#include "tools/markword/run.hpp"

namespace mw {
namespace {

// Left to itself, CLI11 takes 010 for 8 and 0x10 for 16.
CLI::Validator in_decimal() {
  const auto rewrite = [](std::string& text) -> std::string {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    if (digits == 0 || text.find_first_of("xX") != std::string::npos) {
      return fmt::format("expected a decimal number, not '{}'", text);
    }
    text.erase(0, std::min(text.find_first_not_of('0'), digits - 1));
    return "";
  };
  return {rewrite, ""};
}

// A file that we open must not become a standard stream that was closed. Its stand-in fails each
// read or write as a closed one would, and is not passed on to a program.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) {
      (void)open("/", O_PATH | O_CLOEXEC);
    }
  }
}

// An exception would not do: some destructors allocate.
[[noreturn]] void on_lack_of_memory() {
  (void)std::fputs("markword: out of memory\n", stderr);
  _exit(EXIT_FAILURE);
}

void add_run(CommandLine& line) {
  auto [flags, launch] = line.add<Launch>("run", "Run a program on markword's locks", run);
  line.add_launch(flags, launch);
}

CLI::Option* add_timeout(CLI::App& flags, const std::string& name, double& seconds,
                         const std::string& help) {
  const std::map<std::string, double> units{
      {"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  return flags.add_option(name, seconds, fmt::format("{} (default: {})", help, seconds))
      ->transform(CLI::AsNumberWithUnit(units))
      ->check(CLI::Range(0.001, 86400.0))
      ->option_text("SECONDS");
}

void add_record(CommandLine& line) {
  auto [flags, options] =
      line.add<RecordOptions>("record", "Record a program's lock contention", record);
  flags
      .add_option("-o,--output", options.output,
                  "Where the profile goes (default: markword.profile)")
      ->option_text("FILE");
  flags
      .add_option("--max-size", options.max_size,
                  "The profile's limit, from 4K to 1G (default: 64M)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false))
      ->transform(in_decimal())
      ->check(CLI::Range(uint64_t{profile::kMinBytes}, uint64_t{profile::kMaxBytes}))
      ->option_text("SIZE");
  CLI::Option* pid =
      flags.add_option("-p,--pid", options.pid, "Record a running process, in place of PROGRAM")
          ->transform(in_decimal())
          ->check(CLI::Range(1, INT_MAX))
          ->option_text("PID");
  add_timeout(flags, "--duration", options.seconds, "")
      ->description("For how long (default: until it ends, or Ctrl-C)")
      ->needs(pid);
  line.add_launch(flags, options.launch);
  flags.get_option(kProgram)->required(false);
}

// Only by name: CLI11's own transformers also accept, and print, the numbers behind an enum.
template <class Enum>
void add_choice(CLI::App& flags, const std::string& name, Enum& target,
                const std::vector<std::pair<std::string, Enum>>& choices, const std::string& help) {
  const auto store = [=, &target](const std::string& word) {
    target = std::ranges::find(choices, word, &std::pair<std::string, Enum>::first)->second;
  };
  std::string words;
  for (const auto& [word, value] : choices) {
    words += (words.empty() ? "" : "|") + word;
  }
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): it misreads a copied std::function.
  flags.add_option_function<std::string>(name, store, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->option_text(words);
}

void add_debug_dirs(CLI::App& flags, std::vector<std::string>& directories) {
  flags.add_option("--debug-dir", directories, "Another place for binaries and debug files")
      ->allow_extra_args(false)
      ->check(CLI::ExistingDirectory)
      ->option_text("DIRECTORY");
}

void add_report(CommandLine& line) {
  using enum ReportFormat;
  using enum profile::Role;
  auto [flags, options] =
      line.add<ReportOptions>("report", "Rank the locks of a recorded program", report);
  flags.add_option("FILE", options.input, "The profile (default: markword.profile)")
      ->option_text(" ");
  add_choice(
      flags, "-f,--format", options.format,
      {{"text", text}, {"json", json}, {"folded", folded}, {"trace", trace}, {"pprof", pprof}},
      "folded is for flame graphs, trace for Perfetto, and pprof for go tool pprof");
  flags.add_option("-o,--output", options.output, "Write to a file")->option_text("FILE");
  add_timeout(flags, "--last", options.last, "")
      ->description("Only the end of the recording, and waits of 100 us or more");
  for (const auto& [name, limit, what, in_text] :
       {std::tuple("--locks", &options.locks, "Locks to show", kLocksInText),
        {"--sites", &options.sites, "Call sites for each lock", kSitesInText},
        {"--depth", &options.depth, "Frames in a call site", kDepthInText}}) {
    flags
        .add_option(name, *limit, fmt::format("{}; 0 is all (default in text: {})", what, in_text))
        ->transform(in_decimal())
        ->check(CLI::Range(0, INT_MAX))
        ->option_text("N");
  }
  add_choice(flags, "--stacks", options.stacks,
             {{"waiters", waiter}, {"holders", holder}, {"idle", idle}}, "Whose stacks to fold");
  add_debug_dirs(flags, options.debug_dirs);
}

// Calls `store` with each of the flag's values. What it throws is a mistake on the command line.
CLI::Option* add_text(CLI::App& flags, const std::string& name, const std::string& value_name,
                      const std::string& help,
                      const std::function<void(const std::string&)>& store) {
  const auto store_each = [=](const Words& values) {
    try {
      std::ranges::for_each(values, store);
    } catch (const std::runtime_error& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  return flags.add_option(name, store_each, help)->option_text(value_name);
}

void add_server_flags(CLI::App& flags, compare::Options& options) {
  constexpr int kLastPort = 65535;
  compare::Readiness& ready = options.ready;
  CLI::Option* load =
      add_text(flags, "--load", "COMMAND", "PROGRAM is a server, and this shell command loads it",
               [&](const std::string& text) { options.load = text; });
  flags.add_option("--ready-port", ready.port, "The server is ready once this port is open")
      ->transform(in_decimal())
      ->check(CLI::Range(1, kLastPort))
      ->option_text("PORT")
      ->needs(load);
  add_text(flags, "--ready-text", "PATTERN", "Or once it has printed this",
           [&](const std::string& text) { ready.text.emplace(text); })
      ->needs(load);
  add_text(flags, "--ready-command", "COMMAND", "Or once this shell command succeeds",
           [&](const std::string& text) { ready.command = text; })
      ->needs(load);
  add_timeout(flags, "--ready-timeout", ready.timeout, "How long that may take")->needs(load);
  add_timeout(flags, "--stop-timeout", options.stop_timeout, "From SIGTERM to SIGKILL");
}

void add_compare(CommandLine& line) {
  using enum compare::Format;
  constexpr int kMostRuns = 1'000'000;
  auto [flags, options] = line.add<compare::Options>(
      "compare", "Measure a program or a server with and without markword", compare_sides);
  flags
      .add_option("-n,--runs", options.runs,
                  fmt::format("Timed runs on each side (default: {})", options.runs))
      ->transform(in_decimal())
      ->check(CLI::Range(2, kMostRuns))
      ->option_text("N");
  flags
      .add_option("-w,--warmup", options.warmup,
                  fmt::format("Runs on each side before those (default: {})", options.warmup))
      ->transform(in_decimal())
      ->check(CLI::Range(0, kMostRuns))
      ->option_text("N");
  flags.add_flag("--show-output", options.show_output, "Let the program's output through");
  add_choice(flags, "-f,--format", options.format, {{"text", text}, {"json", json}},
             "The form of the result");
  for (const bool is_higher : {true, false}) {
    const std::string word = is_higher ? "higher" : "lower";
    add_text(flags, "--" + word, "PATTERN",
             "Compare this number in the output; " + word + " is better",
             [is_higher, &goals = options.goals](const std::string& pattern) {
               goals.push_back({compare::Pattern(pattern), is_higher});
             })
        ->take_all();
  }
  add_text(flags, "--baseline", "OPTIONS", "Compare with markword under these, and not with glibc",
           [&baseline = options.baseline](const std::string& words) {
             baseline = runtime_flags_in(words);
           });
  add_server_flags(flags, options);
  line.add_launch(flags, options.launch);
}

void add_dump(CommandLine& line) {
  auto [flags, options] = line.add<DumpOptions>(
      "dump", "Show a live process's threads, locks and deadlocks", dump_process);
  const auto store = [&pid = options.pid](const std::string& text) {
    pid = parse_number(trimmed(text)).value_or(0);
    if (pid == 0) {
      throw CLI::ValidationError("PID", fmt::format("expected one process id, not '{}'", text));
    }
  };
  flags.add_option_function<std::string>("PID", store, "The process, or any of its threads")
      ->required()
      ->option_text(" ");
  add_choice(flags, "-f,--format", options.format,
             {{"text", DumpFormat::text}, {"json", DumpFormat::json}}, "The form of the dump");
  flags.add_flag("--stop-all", options.stop_all,
                 "Get every stack in full, though calls such as epoll_wait then fail with EINTR");
  add_debug_dirs(flags, options.debug_dirs);
}

void add_check(CommandLine& line) {
  using namespace checker;
  auto [flags, options] =
      line.add<Options>("check", "Find the deadlocks that a program could run into", check_program);
  flags.add_option("-o,--output", options.output, "Write the report here, and not to stderr")
      ->option_text("FILE");
  add_choice(flags, "-f,--format", options.format, {{"text", Format::text}, {"json", Format::json}},
             "The form of the report");
  add_text(flags, "--ignore", "KIND[,...]",
           fmt::format("Leave these out: {}", fmt::join(kKindNames, ", ")),
           [&ignored = options.ignored](const std::string& list) {
             for (const std::string& name : split(list, ", ")) {
               ignored.insert(kind_named(name));
             }
           })
      ->take_all();
  flags.add_option("-s,--suppressions", options.suppressions, "Leave out what this file matches")
      ->allow_extra_args(false)
      ->option_text("FILE");
  flags.add_flag("--any-thread", options.any_thread,
                 "Also report orders that only one thread takes, or threads one after another");
  flags.add_flag("--trust-addresses", options.trusts_addresses,
                 "Assume that an object which is locked by its address is never replaced");
  add_choice(flags, "--kill", options.victims,
             {{"all", Victims::all}, {"deadlocked", Victims::deadlocked}, {"none", Victims::none}},
             "The processes to kill when a deadlock forms (default: all)");
  flags.add_flag("--wait-for-all", options.waits_for_all,
                 "Go on until the processes that the program leaves running have ended");
  flags.add_option("--max-memory", options.max_memory, "For locks and orders (default: 1G)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false))
      ->transform(in_decimal())
      ->check(CLI::Range(kLeastMemory, kMostMemory))
      ->option_text("SIZE");
  add_debug_dirs(flags, options.debug_dirs);
  line.add_launch(flags, options.launch);
}

void add_info(CommandLine& line) {
  auto [flags, options] = line.add<RuntimeFlags>(
      "info", "Show what this machine offers, and the options in force", info);
  add_runtime_flags(flags, options);
}

}  // namespace
}  // namespace mw

int main(int argc, char** argv) try {
  std::set_new_handler(mw::on_lack_of_memory);
  mw::occupy_closed_streams();
  mw::CommandLine line;
  mw::add_run(line);
  mw::add_compare(line);
  mw::add_record(line);
  mw::add_report(line);
  mw::add_dump(line);
  mw::add_check(line);
  mw::add_info(line);
  const int status = line.execute({argv + 1, argv + argc});
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    mw::fail("cannot write the output: {}", mw::error_text());
  }
  return status;
} catch (const std::exception& error) {
  mw::warn("{}", error.what());
  return EXIT_FAILURE;
}
