#include "futex/status.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <array>

#include "arch/port.hpp"

namespace mw {
namespace {

// Is given the file one character at a time, since a list of groups can make it any length.
class FieldReader {
 public:
  FieldReader(std::string_view name, int base) : name_(name), base_(base) {}

  // False once the field's line has ended.
  bool take(char c) {
    if (c == '\n') {
      const bool was_found = matches_ && column_ > name_.size();
      column_ = 0;
      matches_ = true;
      return !was_found;
    }
    if (column_ <= name_.size()) {
      matches_ = matches_ && c == (column_ < name_.size() ? name_[column_] : ':');
    } else if (matches_ && c > ' ') {
      number_ = number_ * base_ + (c <= '9' ? c - '0' : c - 'a' + 10);
    }
    ++column_;
    return true;
  }

  [[nodiscard]] uint64_t number() const { return number_; }

 private:
  std::string_view name_;
  uint64_t base_;
  size_t column_ = 0;
  bool matches_ = true;
  uint64_t number_ = 0;
};

}  // namespace

std::optional<uint64_t> read_status(const char* path, std::string_view name, int base) {
  const long file = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return std::nullopt;
  }
  FieldReader reader(name, base);
  std::array<char, 512> text{};
  long length = 0;
  bool is_empty = true;
  for (bool more = true; more;) {
    length = system_call(SYS_read, file, text.data(), text.size());
    is_empty = is_empty && length == 0;
    more = length > 0;
    for (long i = 0; more && i < length; ++i) {
      more = reader.take(text[i]);
    }
  }
  system_call(SYS_close, file);
  return length >= 0 && !is_empty ? std::optional(reader.number()) : std::nullopt;
}

}  // namespace mw
