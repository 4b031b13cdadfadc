#include "tools/markword/text.hpp"

#include <fmt/format.h>

#include <clocale>
#include <cwchar>
#include <cwctype>

namespace mw {
namespace {

// Unicode's Bidi_Control property. The C library counts these as printable.
bool reorders_text(wchar_t c) {
  return c == L'\x061c' || c == L'\x200e' || c == L'\x200f' || (c >= L'\x202a' && c <= L'\x202e') ||
         (c >= L'\x2066' && c <= L'\x2069');
}

// The length in bytes of the first character, or 0 if it is not safe to display.
size_t displayable_prefix(std::string_view text) {
  std::mbstate_t state{};
  wchar_t c = 0;
  const size_t length = std::mbrtowc(&c, text.data(), text.size(), &state);
  return length <= text.size() && std::iswprint(c) != 0 && !reorders_text(c) ? length : 0;
}

}  // namespace

std::string inert(std::string_view text, std::string_view separators) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8);
  std::string result;
  while (!text.empty()) {
    const size_t length = displayable_prefix(text);
    if (length == 0 || separators.find(text.front()) != std::string_view::npos) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    } else {
      result += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  uselocale(previous);
  return result;
}

std::string inert_lines(std::string_view text) {
  std::string result;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    result += inert(text.substr(0, end)) + '\n';
  }
  return result + inert(text);
}

}  // namespace mw
