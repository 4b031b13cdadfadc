#include "lib/api/settings.hpp"

#include <unistd.h>

#include "lib/base/process.hpp"
#include "lib/base/rollout.hpp"
#include "lib/base/text_line.hpp"
#include "lib/observe/profile/format.hpp"
#include "lib/observe/stats.hpp"
#include "lib/thread/thread_record.hpp"

namespace mw {
namespace {

TextLine complaint_about(std::string_view variable) {
  constexpr size_t kLongestQuote = 80;  // Leaves room for what is allowed.
  TextLine line;
  line << "markword: ignoring "
       << std::string_view(variable.data(), std::min(variable.size(), kLongestQuote));
  return line;
}

void complain_of_name(std::string_view variable) {
  TextLine line = complaint_about(variable);
  line << ": expected " << kVariablePrefix << " and one of";
  for (const OptionSpec& spec : kOptions) {
    line << " ";
    for (const char c : spec.name) {
      const char upper = c == '_' ? c : static_cast<char>(c - 'a' + 'A');
      line << std::string_view(&upper, 1);
    }
  }
  line.write_to(STDERR_FILENO);
}

void read_variable(std::string_view variable) {
  const auto* equals = std::find(variable.begin(), variable.end(), '=');
  const auto which = find_option({variable.begin() + kVariablePrefix.size(), equals});
  if (!which || equals == variable.end()) {
    complain_of_name(variable);
  } else if (const auto value = parse_value(*which, {equals + 1, variable.end()})) {
    set_option(*which, *value);
  } else {
    (complaint_about(variable) << ": expected " << spec_of(*which).allowed).write_to(STDERR_FILENO);
  }
}

}  // namespace

void set_option(Option which, int32_t value) {
  shared(g_options[static_cast<size_t>(which)]).store(value);
  if (which == Option::bias_after) {
    announce_bias_after();
  } else if (which == Option::stats && value != 0) {
    keep_stderr_for_stats();
  }
}

bool read_options(char** environment, bool is_admitted) {
  std::ranges::copy(setting_in(environment, Option::only), g_startup.only.begin());
  if (!is_admitted) {
    set_option(Option::only, kSomePrograms);
    set_option(Option::locks, static_cast<int32_t>(Locks::glibc));
    return false;
  }
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view variable = *environment;
    const std::string_view name(variable.begin(), std::ranges::find(variable, '='));
    if (name.starts_with(kVariablePrefix) && name != profile::kVariable &&
        name != profile::kSizeVariable) {
      read_variable(variable);
    }
  }
  return true;
}

}  // namespace mw
