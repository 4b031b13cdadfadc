// The kernel's account of a thread, in /proc.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace mw {

inline constexpr const char* kOwnStatus = "/proc/thread-self/status";

// The number on the line "name:\tnumber", or 0 if there is no such line. Nothing if the file is
// empty or cannot be read. It makes only calls that the dynamic loader makes too, and needs nothing
// of libc.
std::optional<uint64_t> read_status(const char* path, std::string_view name, int base);

}  // namespace mw
