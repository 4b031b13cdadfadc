// The runtime's options and counters, for tests. A wrong name or value throws.
#pragma once

#include <markword/markword.h>

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace mw::test {

inline std::string option(const char* name) {
  std::array<char, 32> value{};
  if (mw_get_option(name, value.data(), value.size()) != 0) {
    throw std::invalid_argument(std::string("no option ") + name);
  }
  return value.data();
}

// Sets an option until the end of the scope.
class ScopedOption {
 public:
  ScopedOption(const char* name, const std::string& value) : name_(name), before_(option(name)) {
    if (mw_set_option(name, value.c_str()) != 0) {
      throw std::invalid_argument(std::string(name) + " cannot be " + value);
    }
  }
  ~ScopedOption() { mw_set_option(name_, before_.c_str()); }
  ScopedOption(const ScopedOption&) = delete;
  ScopedOption& operator=(const ScopedOption&) = delete;

 private:
  const char* name_;
  std::string before_;
};

inline uint64_t counter(const char* name) {
  uint64_t value = 0;
  if (mw_get_counter(name, &value) != 0) {
    throw std::invalid_argument(std::string("no counter ") + name);
  }
  return value;
}

// How far a counter has risen since this was made.
class Tally {
 public:
  explicit Tally(const char* name) : name_(name), start_(counter(name)) {}
  [[nodiscard]] uint64_t count() const { return counter(name_) - start_; }

 private:
  const char* name_;
  uint64_t start_;
};

}  // namespace mw::test
