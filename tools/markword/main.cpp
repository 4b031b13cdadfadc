// The command line. This is the only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <cstdlib>
#include <functional>
#include <memory>

#include "tools/markword/compare.hpp"
#include "tools/markword/dump.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/info.hpp"
#include "tools/markword/record.hpp"
#include "tools/markword/run.hpp"

namespace mw {
namespace {

constexpr const char* kProgram = "PROGRAM";

// --Bias_After=3 becomes --bias-after=3.
std::string plain_flag(std::string word) {
  if (word.starts_with("--")) {
    std::transform(word.begin(), std::ranges::find(word, '='), word.begin(),
                   [](unsigned char c) { return c == '_' ? '-' : std::tolower(c); });
  }
  return word;
}

bool is_switch(Option option) { return spec_of(option).words.data() == spellings::kSwitch.data(); }

void add_runtime_flag(CLI::App& command, Option option, RuntimeFlags& flags) {
  const OptionSpec& spec = spec_of(option);
  const std::string name = plain_flag(fmt::format("--{}", spec.name));
  const auto store = [=, &spec, &flags](const std::string& text) {
    const std::optional<int32_t> value = parse_value(option, text);
    if (!value) {
      throw CLI::ValidationError(name, fmt::format("expected {}, not '{}'", spec.allowed, text));
    }
    flags[option] = *value;
  };
  const std::string help =
      fmt::format("{} (default: {})", spec.summary, option_text(option, spec.initial));
  command.add_option_function<std::string>(name, store, help)
      ->take_last()
      ->option_text(is_switch(option)    ? "[on|off]"
                    : spec.words.empty() ? "N"
                                         : "VALUE")
      ->group("Runtime options (see markword(7))");
}

void add_runtime_flags(CLI::App& command, RuntimeFlags& flags) {
  for (size_t i = 0; i < kOptions.size(); ++i) {
    add_runtime_flag(command, static_cast<Option>(i), flags);
  }
}

// Whether the first of the words after a switch is its value, and not the program.
bool switch_has_value(Option option, std::span<const std::string> after) {
  if (after.empty() || after[0].starts_with('-')) {
    return false;
  }
  // A switch that is off by default usually stands alone, as in "--stats true".
  return spec_of(option).initial != 0 ||
         (after.size() > 1 && (parse_value(option, after[0]) || after[1] == "--"));
}

// Moves the flag that starts `words`, and its value, to `ours`. A lone switch gets the value "on".
void take_flag(const CLI::App& command, std::span<const std::string>& words, Words& ours) {
  const std::string name = plain_flag(words[0]);
  words = words.subspan(1);
  ours.push_back(name);
  const CLI::Option* flag = command.get_option_no_throw(name.substr(0, name.find('=')));
  const bool value_is_attached = name.find('=') < name.size() - 1;
  if (flag == nullptr || flag->get_items_expected_max() == 0 || value_is_attached) {
    return;
  }
  const std::optional<Option> option = find_option(name.substr(2));
  if (option && is_switch(*option) && !switch_has_value(*option, words)) {
    ours.emplace_back("on");
  } else if (name.ends_with('=') || words.empty() || words[0] == "--") {
    throw CLI::ValidationError(flag->get_name(), "a value is missing");
  } else {
    ours.push_back(words[0]);
    words = words.subspan(1);
  }
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("-V,--version", "markword " MW_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer("'markword SUBCOMMAND --help' lists a subcommand's options. See markword(1).");
  }

  // The caller binds the new subcommand's flags to `options`.
  template <class Options>
  struct Subcommand {
    CLI::App& flags;
    Options& options;
  };

  template <class Options, class Action>
  Subcommand<Options> add(const std::string& name, const std::string& summary, Action action) {
    auto options = std::make_shared<Options>();
    CLI::App* command = app_.add_subcommand(name, summary)->ignore_case();
    command->footer(fmt::format("See markword-{}(1).", name));
    command->callback([=, this] { action_ = [=] { return action(*options); }; });
    return {*command, *options};
  }

  // Makes the subcommand end in [RUNTIME OPTIONS] [--] PROGRAM [ARGUMENT...].
  void add_launch(CLI::App& command, Launch& launch) {
    add_runtime_flags(command, launch.flags);
    command.add_option(kProgram)
        ->description("The program and its arguments, best after --")
        ->required()
        ->option_text("...");
    launches_[&command] = &launch;
  }

  int execute(const Words& words) {
    try {
      Words ours = take_program(words);
      std::ranges::reverse(ours);
      app_.parse(ours);
      if (!action_) {
        (void)std::fputs(app_.help().c_str(), stderr);
        return kOwnFailure;
      }
      return action_();
    } catch (const CLI::Success& help_or_version) {
      return app_.exit(help_or_version);
    } catch (const CLI::Error& error) {
      warn("{}\nTry 'markword {}--help'.", error.what(),
           chosen_ != nullptr ? chosen_->get_name() + ' ' : "");
      return kOwnFailure;
    } catch (const Failure& failure) {
      warn("{}", failure.what());
      return failure.status();
    } catch (const std::exception& error) {
      warn("{}", error.what());
      return launches_.contains(chosen_) ? kOwnFailure : EXIT_FAILURE;
    }
  }

 private:
  const CLI::App* subcommand_named(const std::string& name) {
    const auto matches = app_.get_subcommands([&](CLI::App* c) { return c->check_name(name); });
    if (matches.empty()) {
      throw CLI::ValidationError(fmt::format("'{}' is not a subcommand", name));
    }
    return matches.front();
  }

  // Returns the words for CLI11. It never sees the program's, as it rewrites some, such as "[a,b]".
  Words take_program(std::span<const std::string> words) {
    if (words.empty() || words[0].starts_with('-')) {
      return {words.begin(), words.end()};
    }
    chosen_ = subcommand_named(words[0]);
    Words ours{words[0]};
    words = words.subspan(1);
    while (!words.empty() && words[0].starts_with('-') && words[0] != "--") {
      take_flag(*chosen_, words, ours);
    }
    if (!launches_.contains(chosen_)) {
      ours.insert(ours.end(), words.begin(), words.end());
      return ours;
    }
    Words& command = launches_[chosen_]->command;
    command.assign(words.begin() + (!words.empty() && words[0] == "--" ? 1 : 0), words.end());
    if (!command.empty()) {
      ours.emplace_back(kProgram);
    }
    return ours;
  }

  CLI::App app_{"Runs programs on biased, thin and inflated locks, and shows how they use them.",
                "markword"};
  std::map<const CLI::App*, Launch*> launches_;
  const CLI::App* chosen_ = nullptr;
  std::function<int()> action_;
};

void add_run(CommandLine& line) {
  auto [flags, launch] = line.add<Launch>("run", "Run a program on markword's locks", run);
  line.add_launch(flags, launch);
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
      ->check(CLI::Range(kSmallestProfile, uint64_t{profile::kMaxBytes}))
      ->option_text("SIZE");
  line.add_launch(flags, options.launch);
}

// Only by name: CLI11's own transformers also accept, and print, the numbers behind an enum.
template <class Enum>
void add_choice(CLI::App& flags, const std::string& name, Enum& target,
                const std::vector<std::pair<std::string, Enum>>& choices, const std::string& help) {
  const auto store = [=, &target](const std::string& word) {
    target = std::ranges::find(choices, word, &std::pair<std::string, Enum>::first)->second;
  };
  flags.add_option_function<std::string>(name, store, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->option_text("WORD");
}

void add_debug_dirs(CLI::App& flags, std::vector<std::string>& directories) {
  flags.add_option("--debug-dir", directories, "Another place for separate debug files")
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
  add_choice(flags, "-f,--format", options.format,
             {{"text", text}, {"json", json}, {"folded", folded}, {"trace", trace}},
             "text, json, folded (flame graphs) or trace (Perfetto)");
  flags.add_option("-o,--output", options.output, "Write to a file")->option_text("FILE");
  for (const auto& [name, limit, what, in_text] :
       {std::tuple("--locks", &options.locks, "Locks to show", kLocksInText),
        {"--sites", &options.sites, "Call sites for each lock", kSitesInText},
        {"--depth", &options.depth, "Frames in a call site", kDepthInText}}) {
    flags
        .add_option(name, *limit, fmt::format("{}; 0 is all (default in text: {})", what, in_text))
        ->check(CLI::Range(0, INT_MAX))
        ->option_text("N");
  }
  add_choice(flags, "--stacks", options.stacks,
             {{"waiters", waiter}, {"holders", holder}, {"idle", idle}},
             "Whose stacks to fold: waiters, holders or idle");
  add_debug_dirs(flags, options.debug_dirs);
}

void add_compare(CommandLine& line) {
  constexpr int kMostRuns = 1'000'000;
  auto [flags, options] =
      line.add<CompareOptions>("compare", "Time a program with and without markword", compare);
  flags
      .add_option("-n,--runs", options.runs,
                  fmt::format("Timed runs on each side (default: {})", options.runs))
      ->check(CLI::Range(2, kMostRuns))
      ->option_text("N");
  flags
      .add_option("-w,--warmup", options.warmup,
                  fmt::format("Runs on each side before those (default: {})", options.warmup))
      ->check(CLI::Range(0, kMostRuns))
      ->option_text("N");
  flags.add_flag("--show-output", options.show_output, "Let the program's output through");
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
  flags.add_flag("--stop-all", options.stop_all,
                 "Get every stack in full, though calls such as epoll_wait then fail with EINTR");
  add_debug_dirs(flags, options.debug_dirs);
}

void add_info(CommandLine& line) {
  auto [flags, options] = line.add<RuntimeFlags>(
      "info", "Show what this machine offers, and the options in force", info);
  add_runtime_flags(flags, options);
}

}  // namespace
}  // namespace mw

int main(int argc, char** argv) try {
  mw::CommandLine line;
  mw::add_run(line);
  mw::add_compare(line);
  mw::add_record(line);
  mw::add_report(line);
  mw::add_dump(line);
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
