// One line of text, built without stdio or malloc. What does not fit is dropped.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <string_view>

#include "arch/port.hpp"

namespace mw {

class TextLine {
 public:
  // Control characters become '?', as the text may be the user's.
  TextLine& operator<<(std::string_view text) {
    for (const char c : text) {
      if (size_ + 1 < text_.size()) {
        text_[size_++] = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
      }
    }
    return *this;
  }

  TextLine& operator<<(uint64_t number) {
    std::array<char, 20> digits{};
    auto* first = digits.end();
    do {
      *--first = static_cast<char>('0' + number % 10);
    } while ((number /= 10) != 0);
    return *this << std::string_view(first, digits.end());
  }

  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }

  // In one call, so that lines from several processes do not mix.
  bool write_to(int descriptor) {
    text_[size_] = '\n';
    long written = 0;
    while ((written = system_call(SYS_write, descriptor, text_.data(), size_ + 1)) == -EINTR) {
    }
    return written >= 0;
  }

 private:
  std::array<char, 512> text_;
  size_t size_ = 0;
};

}  // namespace mw
