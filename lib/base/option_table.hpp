// The one table of options, and how their values are spelled. It has no state and needs no
// library, so the runtime and the markword command share it.
#pragma once

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace mw {

enum class Option : uint8_t {
  bias,
  bias_after,
  bias_delay_ms,
  revocation,
  signal,
  qmode,
  spin,
  deflate,
  numa,
  trusted_filters,
  stats,
  locks,
  only,
};

// The value of an option whose default depends on how the runtime is used.
inline constexpr int32_t kAuto = -1;

enum class Revocation : uint8_t { fence, signal };
enum class Locks : uint8_t { markword, glibc };

// The values of `only`. The list itself is kept apart, as text.
inline constexpr int32_t kAllPrograms = 0;
inline constexpr int32_t kSomePrograms = 1;
inline constexpr size_t kLongestProgramList = 500;

struct Spelling {
  std::string_view text;
  int32_t value;
};

struct OptionSpec {
  std::string_view name;  // Also gives MARKWORD_NAME and --name.
  int32_t initial;
  std::span<const Spelling> words;  // The first word for a value is the one that is printed.
  bool (*allows_number)(int32_t);   // Null if the option takes no number.
  std::string_view allowed;         // Completes "expected ...".
  std::string_view summary;
  bool is_fixed = false;  // At start-up.
};

namespace spellings {

inline constexpr auto kSwitch = std::to_array<Spelling>({
    {"on", 1},
    {"off", 0},
    {"true", 1},
    {"false", 0},
    {"yes", 1},
    {"no", 0},
    {"1", 1},
    {"0", 0},
});
inline constexpr auto kRevocation = std::to_array<Spelling>({
    {"fence", static_cast<int32_t>(Revocation::fence)},
    {"signal", static_cast<int32_t>(Revocation::signal)},
    {"auto", kAuto},
});
inline constexpr auto kLocks = std::to_array<Spelling>({
    {"markword", static_cast<int32_t>(Locks::markword)},
    {"glibc", static_cast<int32_t>(Locks::glibc)},
});
inline constexpr auto kOnly = std::to_array<Spelling>({{"all", kAllPrograms}, {"", kAllPrograms}});
inline constexpr auto kQmode = std::to_array<Spelling>({{"auto", kAuto}});
inline constexpr auto kSignal = std::to_array<Spelling>({
    {"SIGURG", SIGURG},
    {"SIGUSR1", SIGUSR1},
    {"SIGUSR2", SIGUSR2},
    {"SIGPWR", SIGPWR},
    {"SIGWINCH", SIGWINCH},
    {"URG", SIGURG},
    {"USR1", SIGUSR1},
    {"USR2", SIGUSR2},
    {"PWR", SIGPWR},
    {"WINCH", SIGWINCH},
});

template <int32_t Most>
constexpr bool up_to(int32_t number) {
  return number <= Most;
}

// Signals that neither the kernel nor glibc needs for the program to run.
constexpr bool is_spare_signal(int32_t number) {
  constexpr int32_t kFirstRealTime = 34;
  constexpr int32_t kLastRealTime = 64;
  return (number >= kFirstRealTime && number <= kLastRealTime) ||
         std::any_of(kSignal.begin(), kSignal.end(),
                     [=](const Spelling& word) { return word.value == number; });
}

}  // namespace spellings

// In the order of enum Option.
inline constexpr auto kOptions = std::to_array<OptionSpec>({
    {"bias", 1, spellings::kSwitch, nullptr, "on or off",
     "Let a lock that one thread keeps taking become biased towards it"},
    {"bias_after",
     256,
     {},
     spellings::up_to<1'000'000>,
     "a number from 0 to 1000000",
     "Acquisitions in a row that earn a bias"},
    {"bias_delay_ms",
     0,
     {},
     spellings::up_to<86'400'000>,
     "a number from 0 to 86400000",
     "Milliseconds after start-up during which no bias is granted"},
    {"revocation", kAuto, spellings::kRevocation, nullptr, "signal, fence or auto",
     "How a bias is taken from a running thread"},
    {"signal", SIGURG, spellings::kSignal, spellings::is_spare_signal,
     "the name or number of SIGURG, SIGUSR1, SIGUSR2, SIGPWR or SIGWINCH, or a number from 34 to "
     "64",
     "The signal that revocation=signal sends"},
    {"qmode", kAuto, spellings::kQmode, spellings::up_to<4>, "a number from 0 to 4, or auto",
     "The order in which blocked threads are woken"},
    {"spin", 1, spellings::kSwitch, nullptr, "on or off", "Spin briefly before parking"},
    {"deflate", 1, spellings::kSwitch, nullptr, "on or off",
     "Give back a lock's ObjectMonitor once nobody waits"},
    {"numa", 1, spellings::kSwitch, nullptr, "on or off",
     "Prefer to pass a lock to a thread on the same NUMA node"},
    {"trusted_filters",
     0,
     {},
     spellings::up_to<1000>,
     "a number from 0 to 1000",
     "How many inherited seccomp filters are known to allow the runtime's system calls",
     /*is_fixed=*/true},
    {"stats", 0, spellings::kSwitch, nullptr, "on or off", "Print the counters on stderr at exit"},
    {"locks", static_cast<int32_t>(Locks::markword), spellings::kLocks, nullptr,
     "markword or glibc", "Who runs the pthread locks; the diagnostics work with either",
     /*is_fixed=*/true},
    {"only", kAllPrograms, spellings::kOnly, nullptr,
     "names or absolute paths of programs, with commas between, in at most 500 bytes",
     "The programs that get markword; the others run as on plain glibc", /*is_fixed=*/true},
});

constexpr const OptionSpec& spec_of(Option option) { return kOptions[static_cast<size_t>(option)]; }

constexpr std::string_view trimmed(std::string_view text) {
  constexpr auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_space(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

// Letter case, surrounding spaces and '-' for '_' make no difference.
constexpr bool same_word(std::string_view typed, std::string_view word) {
  constexpr auto fold = [](char c) {
    return c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  };
  typed = trimmed(typed);
  return std::equal(typed.begin(), typed.end(), word.begin(), word.end(),
                    [=](char a, char b) { return fold(a) == fold(b); });
}

constexpr std::optional<Option> find_option(std::string_view name) {
  for (size_t i = 0; i < kOptions.size(); ++i) {
    if (same_word(name, kOptions[i].name)) {
      return static_cast<Option>(i);
    }
  }
  return std::nullopt;
}

// Not std::from_chars, whose lookup table would be exported from the runtime.
constexpr std::optional<int32_t> parse_number(std::string_view digits) {
  int64_t number = 0;
  for (const char digit : digits) {
    number = number * 10 + (digit - '0');
    if (digit < '0' || digit > '9' || number > INT32_MAX) {
      return std::nullopt;
    }
  }
  return digits.empty() ? std::nullopt : std::optional(static_cast<int32_t>(number));
}

// Whether `test` holds for any item of a list with commas. Empty items do not count.
template <class Test>
constexpr bool any_listed(std::string_view list, Test test) {
  while (!list.empty()) {
    const auto* comma = std::find(list.begin(), list.end(), ',');
    if (const std::string_view item = trimmed({list.begin(), comma}); !item.empty() && test(item)) {
      return true;
    }
    list = {comma == list.end() ? comma : comma + 1, list.end()};
  }
  return false;
}

// A relative path would mean another file to each process that changes its directory.
constexpr bool is_program_list(std::string_view list) {
  constexpr auto is_relative_path = [](std::string_view item) {
    return !item.starts_with('/') && std::ranges::count(item, '/') > 0;
  };
  return list.size() <= kLongestProgramList && !any_listed(list, is_relative_path) &&
         any_listed(list, [](std::string_view) { return true; });
}

constexpr std::optional<int32_t> parse_value(Option option, std::string_view text) {
  const OptionSpec& spec = spec_of(option);
  for (const Spelling& word : spec.words) {
    if (same_word(text, word.text)) {
      return word.value;
    }
  }
  if (option == Option::only) {
    return is_program_list(trimmed(text)) ? std::optional(kSomePrograms) : std::nullopt;
  }
  const auto number = parse_number(trimmed(text));
  const bool allowed = number && spec.allows_number != nullptr && spec.allows_number(*number);
  return allowed ? number : std::nullopt;
}

// Empty if the value is printed as a number.
constexpr std::string_view word_for(Option option, int32_t value) {
  for (const Spelling& word : spec_of(option).words) {
    if (word.value == value) {
      return word.text;
    }
  }
  return {};
}

}  // namespace mw
