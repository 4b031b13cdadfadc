// How words become a subcommand's options, and its failure an exit status. All is inline, since
// CLI11 is too slow to compile for a second source file.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <functional>
#include <memory>

#include "tools/markword/failure.hpp"
#include "tools/markword/preload.hpp"

namespace mw {

inline constexpr const char* kProgram = "PROGRAM";

// --Bias_After=3 becomes --bias-after=3.
inline std::string plain_flag(std::string word) {
  if (word.starts_with("--")) {
    std::transform(word.begin(), std::ranges::find(word, '='), word.begin(),
                   [](unsigned char c) { return c == '_' ? '-' : std::tolower(c); });
  }
  return word;
}

inline bool is_switch(Option option) {
  return spec_of(option).words.data() == spellings::kSwitch.data();
}

// A switch that is off by default usually stands alone, as in "--stats true".
inline bool stands_alone(Option option) {
  return is_switch(option) && spec_of(option).initial == 0;
}

// For --help, where completion.bash reads it: "N", "fence|signal|auto", "[on|off]".
inline std::string values_text(Option option) {
  if (option == Option::only) {
    return "PROGRAM[,...]";
  }
  constexpr int kFewNumbers = 10;
  const OptionSpec& spec = spec_of(option);
  Words values;
  if (spec.allows_number != nullptr) {
    for (int number = 0; spec.allows_number(number) && !spec.allows_number(kFewNumbers); ++number) {
      values.push_back(std::to_string(number));
    }
    if (values.empty()) {
      values.emplace_back("N");
    }
  }
  for (const Spelling& word : spec.words) {
    if (word_for(option, word.value) == word.text) {
      values.emplace_back(word.text);
    }
  }
  const std::string text = fmt::format("{}", fmt::join(values, "|"));
  return stands_alone(option) ? '[' + text + ']' : text;
}

inline void add_runtime_flag(CLI::App& command, Option option, RuntimeFlags& flags) {
  const OptionSpec& spec = spec_of(option);
  const std::string name = plain_flag(fmt::format("--{}", spec.name));
  const auto store = [=, &spec, &flags](const std::string& text) {
    const std::optional<int32_t> value = parse_value(option, text);
    if (!value) {
      throw CLI::ValidationError(name, fmt::format("expected {}, not '{}'", spec.allowed, text));
    }
    flags[option] =
        option == Option::only ? std::string(trimmed(text)) : option_text(option, *value);
  };
  const std::string help =
      fmt::format("{} (default: {})", spec.summary, option_text(option, spec.initial));
  command.add_option_function<std::string>(name, store, help)
      ->take_last()
      ->option_text(values_text(option))
      ->group("Runtime options (see markword(7))");
}

inline void add_runtime_flags(CLI::App& command, RuntimeFlags& flags) {
  for (size_t i = 0; i < kOptions.size(); ++i) {
    add_runtime_flag(command, static_cast<Option>(i), flags);
  }
}

// Whether the first of the words after a switch is its value, and not the program.
inline bool switch_has_value(Option option, std::span<const std::string> after) {
  if (after.empty() || after[0].starts_with('-')) {
    return false;
  }
  return !stands_alone(option) ||
         (after.size() > 1 && (parse_value(option, after[0]) || after[1] == "--"));
}

// Moves the flag that starts `words`, and its value, to `ours`. A lone switch gets the value "on".
inline void take_flag(const CLI::App& command, std::span<const std::string>& words, Words& ours) {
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

// Runtime options in one word: "--qmode 2 --bias=off", "qmode=2 bias=off" or "defaults".
inline RuntimeFlags runtime_flags_in(const std::string& text) {
  RuntimeFlags flags;
  CLI::App parser;
  parser.set_help_flag();
  add_runtime_flags(parser, flags);
  Words given = split(text, " \t\r\n");
  std::erase_if(given,
                [](const std::string& word) { return plain_flag("--" + word) == "--defaults"; });
  for (std::string& word : given) {
    word.insert(0, !word.starts_with('-') && word.find('=') != std::string::npos ? "--" : "");
  }
  Words ours;
  for (std::span<const std::string> words = given; !words.empty();) {
    take_flag(parser, words, ours);
  }
  std::ranges::reverse(ours);
  parser.parse(ours);
  return flags;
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
    const bool starts_program = launches_.contains(chosen_);
    while (!words.empty() && words[0] != "--") {
      if (words[0].starts_with('-')) {
        take_flag(*chosen_, words, ours);
      } else if (starts_program) {
        break;
      } else {
        ours.push_back(words[0]);
        words = words.subspan(1);
      }
    }
    if (!starts_program) {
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

}  // namespace mw
