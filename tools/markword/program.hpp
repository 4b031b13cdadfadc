// Finding and starting the user's program.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace mw {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;  // To be set on top of our own environment.

// Empty if the variable is not set.
std::string variable(const std::string& name);

void set_variables(const Variables& variables);

// The non-empty words of `text`.
Words split(const std::string& text, const char* separators);

// The file that execvp would run.
std::optional<std::filesystem::path> find_program(const std::string& name);

// Becomes the program, or throws a Failure with status 126 or 127.
[[noreturn]] void exec_program(Words command, const Variables& variables);

}  // namespace mw
