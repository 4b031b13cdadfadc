// A packed profile in the command's memory, to which it adds what only it knows.
#pragma once

#include <string>
#include <string_view>

#include "lib/observe/profile/format.hpp"

namespace mw::profile {

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class Draft {
 public:
  explicit Draft(std::string packed) : bytes_(std::move(packed)) {}
  explicit Draft(const Header& header) : bytes_(bytes_of(header)) {}

  // Until the next add().
  template <class Entry>
  Entry& at(Ref ref) {
    return *reinterpret_cast<Entry*>(&bytes_.at(ref));
  }
  Header& header() { return at<Header>(0); }
  [[nodiscard]] const Header& header() const {
    return *reinterpret_cast<const Header*>(bytes_.data());
  }

  // At least one zero byte follows a tail.
  template <class Entry>
  Ref add(Entry entry, std::string_view tail = {}) {
    const size_t size = in_whole_blocks(sizeof entry + tail.size() + (tail.empty() ? 0 : 1));
    const auto ref = static_cast<Ref>(bytes_.size());
    entry.head = {static_cast<uint32_t>(size), Entry::kTag};
    bytes_.append(bytes_of(entry)).append(tail).resize(ref + size);
    header().used = bytes_.size();
    return ref;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace mw::profile
