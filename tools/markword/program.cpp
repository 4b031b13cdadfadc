#include "tools/markword/program.hpp"

#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "tools/markword/failure.hpp"

namespace mw {

namespace fs = std::filesystem;

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

void set_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    setenv(name.c_str(), value.c_str(), 1);
  }
}

Words split(const std::string& text, const char* separators) {
  Words words;
  for (size_t end = 0, start = 0;
       (start = text.find_first_not_of(separators, end)) != std::string::npos;) {
    end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

std::optional<fs::path> find_program(const std::string& name) {
  const auto is_program = [](const fs::path& file) {
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(name) : std::nullopt;
  }
  const char* path = std::getenv("PATH");
  std::istringstream directories(std::string(path != nullptr ? path : "/bin:/usr/bin") + ':');
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (const fs::path file = fs::path(directory) / name; is_program(file)) {
      return file;
    }
  }
  return std::nullopt;
}

void exec_program(Words command, const Variables& variables) {
  set_variables(variables);
  std::vector<char*> arguments;
  for (std::string& word : command) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());

  const int error = errno;
  const bool exists = error == ENOENT && find_program(command.front());
  throw Failure(error == ENOENT ? kNotFound : kCannotExecute,
                fmt::format("cannot run '{}': {}", inert(command.front()),
                            exists ? "its interpreter is missing" : error_text(error)));
}

}  // namespace mw
